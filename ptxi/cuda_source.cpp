#include "ptxi/cuda_source.h"

#include "support/files.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <filesystem>

namespace ptxi::cli {
namespace {

/// Adds the line's text if the file can be read, and shortens the absolute path that compilers give.
Location withExcerpt(Location place) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(place.file, error))
    return place;
  if (std::string near = std::filesystem::proximate(place.file, error); !error && !near.starts_with(".."))
    place.file = std::move(near);
  try {
    const SourceFile file(place.file, readText(place.file));
    const std::vector<std::string_view> lines = split(file.text(), '\n');
    if (place.line > lines.size())
      return place;
    const std::string_view line = lines[place.line - 1];
    const std::size_t column = place.column > 0 ? place.column - 1 : line.find_first_not_of(" \t");
    return file.locate(
        {static_cast<std::uint32_t>(line.data() - file.text().data() + std::min(column, line.size())), 1});
  } catch (const Error&) {
    return place;
  }
}

} // namespace

Diagnostic atSourceLine(const findings::Finding& finding) {
  if (finding.source.line == 0)
    return toDiagnostic(finding);
  findings::Finding moved = finding;
  moved.location = withExcerpt(finding.source);
  moved.source = {};
  // A note at another instruction ends with that one's source line, in parentheses.
  for (Note& note : moved.notes) {
    const auto [message, rest] = llvm::StringRef(note.message).rsplit(concat(" (", finding.source.file, ':'));
    if (unsigned line = 0; !rest.rtrim(')').getAsInteger(10, line) && line != 0)
      note = {withExcerpt({.file = finding.source.file, .line = line}), message.str()};
  }
  moved.notes.insert(moved.notes.begin(), {{}, concat("the instruction is ", oneLine(finding.location.excerpt))});
  return toDiagnostic(moved);
}

} // namespace ptxi::cli
