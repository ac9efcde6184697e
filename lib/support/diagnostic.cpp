#include "support/diagnostic.h"

#include "support/style.h"
#include "support/text.h"

#include <llvm/Support/ConvertUTF.h>

#include <algorithm>

namespace ptxi {
namespace {

std::string_view styleOf(Severity severity) {
  switch (severity) {
  case Severity::Note: return "1;36";
  case Severity::Warning: return "1;35";
  case Severity::Error: break;
  }
  return "1;31";
}

bool continuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

bool steersTerminal(char32_t character) {
  // The C0 and C1 controls but for tab and newline, Unicode's Bidi_Control characters, and its two line separators.
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x00, 0x08}, {0x0b, 0x1f}, {0x7f, 0x9f}, {0x061c, 0x061c}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
  return std::ranges::any_of(kRanges,
                             [&](auto range) { return range.first <= character && character <= range.second; });
}

/// Keeps the excerpt's tabs, so that the caret lines up whatever their width.
std::string caretLine(const Location& location) {
  const std::string_view excerpt = location.excerpt;
  std::string line;
  for (const char byte : excerpt.substr(0, location.caret))
    if (!continuesCharacter(byte))
      line += byte == '\t' ? '\t' : ' ';
  line += '^';
  for (std::size_t i = location.caret + 1; i < location.caret + location.length && i < excerpt.size(); ++i)
    if (!continuesCharacter(excerpt[i]))
      line += excerpt[i] == '\t' ? '\t' : '~';
  return line;
}

/// " (a.cu:2, inlined at a.cu:7, a.cu:15)".
std::string describeSources(const std::vector<Location>& sources) {
  std::string text;
  for (std::size_t i = 0; i < sources.size(); ++i)
    text += concat(i == 0 ? " (" : (i == 1 ? ", inlined at " : ", "), sources[i].file, ':', sources[i].line);
  return text.empty() ? text : text + ')';
}

std::string renderOne(Severity severity, const Location& location, std::string_view message, bool colour) {
  std::string place = printable(location.file);
  if (location.line != 0)
    place += concat(':', location.line);
  if (location.column != 0)
    place += concat(':', location.column);
  std::string text = place.empty() ? "" : styled(place + ": ", "1", colour);
  text += concat(styled(concat(nameOf(severity), ": "), styleOf(severity), colour), printable(message), '\n');
  if (!location.excerpt.empty())
    text += concat(printable(location.excerpt), '\n', styled(caretLine(location), "1;32", colour), '\n');
  return text;
}

} // namespace

std::string_view nameOf(Severity severity) {
  switch (severity) {
  case Severity::Note: return "note";
  case Severity::Warning: return "warning";
  case Severity::Error: break;
  }
  return "error";
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto* const begin = reinterpret_cast<const llvm::UTF8*>(text.data());
    const llvm::UTF8* end = begin;
    llvm::UTF32 character = 0;
    const bool isValid =
        llvm::convertUTF8Sequence(&end, begin + text.size(), &character, llvm::strictConversion) == llvm::conversionOK;
    const std::size_t length = isValid ? end - begin : 1;
    safe += isValid && !steersTerminal(character) ? text.substr(0, length) : "?";
    text.remove_prefix(length);
  }
  return safe;
}

std::string render(const Diagnostic& diagnostic, bool colour) {
  std::string text = renderOne(diagnostic.severity, diagnostic.location, diagnostic.message, colour);
  for (const Note& note : diagnostic.notes)
    text += renderOne(Severity::Note, note.location, note.message + describeSources(note.sources), colour);
  return text;
}

Error::Error(Status status, std::vector<Diagnostic> diagnostics)
    : status_(status), diagnostics_(std::move(diagnostics)) {
  for (const Diagnostic& diagnostic : diagnostics_)
    rendered_ += render(diagnostic);
}

Error::Error(Status status, std::string message, Location location)
    : Error(status, {Diagnostic{Severity::Error, std::move(location), std::move(message), {}}}) {}

} // namespace ptxi
