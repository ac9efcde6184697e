#include "paste/repair.h"

#include "support/comments.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <set>

namespace ptxi::paste {
namespace {

struct Replacement {
  std::string_view from;
  std::string_view to;
  std::string_view note;
};

constexpr std::string_view kQuotes = "typographic quotes are read as straight ones";
constexpr std::string_view kDashes = "typographic dashes are read as minus signs";
constexpr std::string_view kSpaces = "non-breaking spaces are read as plain ones; ptxas would refuse them";
constexpr std::string_view kInvisible = "invisible characters are ignored; a compiler may refuse them";
constexpr std::string_view kHtml = "HTML is read as the text that it shows";
constexpr std::string_view kMarkup = "forum markup is ignored";
constexpr std::string_view kWide = "full-width characters are read as ASCII";

// clang-format off
constexpr Replacement kReplacements[] = {
    {"\r\n", "\n", ""}, {"\r", "\n", ""}, {"\u2028", "\n", ""}, {"\u2029", "\n", ""}, {"\u2026", "...", ""},
    {"\u201c", "\"", kQuotes}, {"\u201d", "\"", kQuotes}, {"\u201e", "\"", kQuotes}, {"\u201f", "\"", kQuotes},
    {"\u2033", "\"", kQuotes}, {"\u00ab", "\"", kQuotes}, {"\u00bb", "\"", kQuotes},
    {"\u2018", "'", kQuotes}, {"\u2019", "'", kQuotes}, {"\u2032", "'", kQuotes},
    {"\u2010", "-", kDashes}, {"\u2011", "-", kDashes}, {"\u2012", "-", kDashes}, {"\u2013", "-", kDashes},
    {"\u2014", "-", kDashes}, {"\u2212", "-", kDashes},
    {"\u00a0", " ", kSpaces}, {"\u2002", " ", kSpaces}, {"\u2003", " ", kSpaces}, {"\u2007", " ", kSpaces},
    {"\u2009", " ", kSpaces}, {"\u200a", " ", kSpaces}, {"\u202f", " ", kSpaces}, {"\u3000", " ", kSpaces},
    {"\u200b", "", kInvisible}, {"\u200c", "", kInvisible}, {"\u200d", "", kInvisible}, {"\u200e", "", kInvisible},
    {"\u200f", "", kInvisible}, {"\u2060", "", kInvisible}, {"\u00ad", "", kInvisible}, {"\ufeff", "", ""},
    {"&quot;", "\"", kHtml}, {"&#34;", "\"", kHtml}, {"&#x22;", "\"", kHtml}, {"&ldquo;", "\"", kHtml},
    {"&rdquo;", "\"", kHtml}, {"&#8220;", "\"", kHtml}, {"&#8221;", "\"", kHtml}, {"&#39;", "'", kHtml},
    {"&#x27;", "'", kHtml}, {"&apos;", "'", kHtml}, {"&amp;", "&", kHtml}, {"&lt;", "<", kHtml}, {"&gt;", ">", kHtml},
    {"&nbsp;", " ", kHtml}, {"&#160;", " ", kHtml}, {"&#37;", "%", kHtml}, {"&#91;", "[", kHtml}, {"&#93;", "]", kHtml},
    {"&#92;", "\\", kHtml}, {"&ndash;", "-", kHtml}, {"&#8211;", "-", kHtml},
    {"<br>\n", "\n", kHtml}, {"<br>", "\n", kHtml}, {"<br/>", "\n", kHtml}, {"<br />", "\n", kHtml},
    {"<pre>", "", kHtml}, {"</pre>", "", kHtml}, {"<code>", "", kHtml}, {"</code>", "", kHtml},
    {"[code]", "", kMarkup}, {"[/code]", "", kMarkup}, {"[codebox]", "", kMarkup}, {"[/codebox]", "", kMarkup},
    // Markdown takes the underscores of __asm__ for bold type.
    {"**asm**", "asm", kMarkup}, {"**volatile**", "volatile", kMarkup}, {"**device**", "__device__", kMarkup},
    {"**global**", "__global__", kMarkup}, {"**forceinline**", "__forceinline__", kMarkup},
    {"**CUDA_ARCH**", "__CUDA_ARCH__", kMarkup},
    {"\\_", "_", kMarkup}, {"\\*", "*", kMarkup}, {"\\[", "[", kMarkup}, {"\\]", "]", kMarkup},
};
// clang-format on

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kBlanks = " \t";

/// The ASCII twin of U+FF01 to U+FF5E, or 0.
char narrowed(std::string_view text) {
  if (text.size() < 3 || text[0] != '\xef' || (text[1] != '\xbc' && text[1] != '\xbd'))
    return 0;
  const int ascii = ((text[1] & 1) << 6 | (text[2] & 0x3f)) + 0x20;
  return ascii > ' ' && ascii <= '~' ? static_cast<char>(ascii) : '\0';
}

bool looksLikeFence(std::string_view line) { return trim(line).starts_with("```") || trim(line).starts_with("~~~"); }

bool isDiffHeader(std::string_view line) {
  constexpr std::string_view kHeaders[] = {"diff --git ", "index ", "--- ", "+++ ", "@@ ", "\\ No newline"};
  return std::ranges::any_of(kHeaders, [&](std::string_view header) { return line.starts_with(header); });
}

bool isDiffChange(std::string_view line) {
  const bool isOperator = line.starts_with("++") || line.starts_with("--") || line.starts_with("->");
  return (line.starts_with('+') || line.starts_with('-')) && !isOperator;
}

/// The length of a mail quote's "> > ", or of one of our own prompts.
std::size_t quotePrefix(std::string_view line) {
  if (line.starts_with("ptxi> ") || line.starts_with(" ...> "))
    return 6;
  std::size_t length = 0;
  while (line.substr(length).starts_with('>'))
    length += line.substr(length).starts_with("> ") ? 2 : 1;
  return length;
}

/// The length of "  12 ", "12:", "12 |" or grep's "file.cu:12:".
std::size_t numberPrefix(std::string_view line) {
  std::size_t start = std::min(line.find_first_not_of(kBlanks), line.size());
  const std::size_t colon = line.find_first_of(": \t");
  if (colon != std::string_view::npos && line[colon] == ':' && line.find('.') < colon)
    start = colon + 1;
  const std::size_t end = std::min(line.find_first_not_of(kDigits, start), line.size());
  const std::string_view rest = line.substr(end);
  if (end == start)
    return 0;
  if (trim(rest).starts_with('|'))
    return line.find('|', end) + 1;
  if (rest.starts_with(':') || rest.starts_with(". ") || rest.starts_with(".\t"))
    return end + 1;
  return rest.empty() || kBlanks.find(rest[0]) != std::string_view::npos ? end : 0;
}

class Repairer {
public:
  Repairer(SourcePtr source, std::vector<Diagnostic>& remarks) : source_(std::move(source)), remarks_(remarks) {}

  SourcePtr run() {
    replaceCharacters();
    code_ = blankComments(source_->text());
    lines_ = split(source_->text(), '\n');
    for (std::string_view& line : lines_)
      line.remove_prefix(quotePrefix(line));
    keepFencedCode();
    dropLineNumbers();
    applyDiff();
    return joinLines();
  }

private:
  SourceRange rangeOf(std::string_view part) const { return rangeWithin(source_->text(), part); }

  /// Whether a line begins outside C's comments, which may hold fences and lists of their own.
  bool beginsWithCode(std::string_view line) const {
    const std::string_view words = trim(line);
    return !words.empty() && code_[rangeOf(words).offset] != ' ';
  }

  void noteOnce(std::string_view message, std::string_view part) {
    if (!message.empty() && noted_.insert(message).second)
      remarks_.push_back({Severity::Note, source_->locate(rangeOf(part)), std::string(message)});
  }

  void replaceCharacters() {
    const std::string code = blankComments(source_->text());
    MappedText repaired;
    for (std::string_view rest = source_->text(); !rest.empty();) {
      const char ascii = narrowed(rest);
      Replacement step = ascii != 0 ? Replacement{rest.substr(0, 3), {&ascii, 1}, kWide} : replacementAt(rest);
      const std::string_view part = rest.substr(0, step.from.size());
      // No compiler minds what a comment holds.
      if (code[rangeOf(part).offset] == part[0])
        noteOnce(step.note, part);
      repaired.append(step.to, rangeOf(part));
      rest.remove_prefix(part.size());
    }
    source_ = std::move(repaired).finish(source_);
  }

  Replacement replacementAt(std::string_view rest) const {
    const auto isPlain = [](char byte) {
      return llvm::isASCII(byte) && std::string_view("\r&<[*\\").find(byte) == std::string_view::npos;
    };
    const std::string_view plain = rest.substr(0, std::ranges::find_if_not(rest, isPlain) - rest.begin());
    if (!plain.empty())
      return {plain, plain, ""};
    // In `table[code]` the brackets are no markup.
    const bool isSubscript = rest.starts_with("[code]") && rest.data() != source_->text().data() &&
                             std::isalnum(static_cast<unsigned char>(*(rest.data() - 1))) != 0;
    for (const Replacement& replacement : kReplacements)
      if (rest.starts_with(replacement.from) && !isSubscript)
        return replacement;
    return {rest.substr(0, 1), rest.substr(0, 1), ""};
  }

  /// Prose stands outside the fences. A lone fence means that the copy missed the other.
  void keepFencedCode() {
    const auto isFence = [&](std::string_view line) { return looksLikeFence(line) && beginsWithCode(line); };
    const bool paired = std::ranges::count_if(lines_, isFence) % 2 == 0 && std::ranges::any_of(lines_, isFence);
    bool inside = false;
    std::vector<std::string_view> kept;
    for (const std::string_view line : lines_) {
      if (isFence(line))
        inside = !inside;
      // A fence may share its line with the code.
      if (isFence(line) ? line.find_first_of("(;") != std::string_view::npos : inside || !paired)
        kept.push_back(line);
    }
    lines_ = std::move(kept);
  }

  void dropLineNumbers() {
    const auto isNumbered = [](std::string_view line) { return trim(line).empty() || numberPrefix(line) != 0; };
    if (!std::ranges::all_of(lines_, isNumbered))
      return;
    for (std::string_view& line : lines_) {
      if (numberPrefix(line) != 0)
        noteOnce("line numbers are ignored", line.substr(0, numberPrefix(line)));
      line.remove_prefix(numberPrefix(line));
    }
  }

  void applyDiff() {
    const auto change =
        std::ranges::find_if(lines_, [&](std::string_view line) { return isDiffChange(line) && beginsWithCode(line); });
    if (change == lines_.end())
      return;
    noteOnce("read as a diff: lines with '-' are dropped", change->substr(0, 1));
    std::erase_if(lines_, [](std::string_view line) { return isDiffHeader(line) || line.starts_with('-'); });
    for (std::string_view& line : lines_)
      if (line.starts_with('+') || line.starts_with(' '))
        line.remove_prefix(1);
  }

  SourcePtr joinLines() {
    MappedText joined;
    for (std::string_view line : lines_) {
      const std::size_t last = line.find_last_not_of(kBlanks);
      const bool continues = last != std::string_view::npos && line[last] == '\\';
      if (continues)
        line = line.substr(0, last);
      joined.append(line, rangeOf(line));
      if (!continues)
        joined.append("\n", {rangeOf(line).end(), 1});
    }
    return std::move(joined).finish(source_);
  }

  SourcePtr source_;
  std::vector<Diagnostic>& remarks_;
  std::string code_; ///< The text without its comments.
  std::vector<std::string_view> lines_;
  std::set<std::string_view> noted_;
};

} // namespace

SourcePtr repair(SourcePtr source, std::vector<Diagnostic>& remarks) {
  return Repairer(std::move(source), remarks).run();
}

} // namespace ptxi::paste
