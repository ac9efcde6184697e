#include "findings/finding.h"
#include "findings/names.h"
#include "findings/stack.h"
#include "support/text.h"

namespace ptxi::findings {
namespace {

Location shownIn(View view, Location line) {
  if (view == View::Source)
    line.file = nearPath(line.file);
  return line;
}

Location excerptOf(const Location& line) { return withExcerpt(line).value_or(shownIn(View::Source, line)); }

/// A library's stack can be a dozen lines deep, and their folders say little.
std::string briefPath(const std::string& path) {
  return isLibraryFile(path) ? path.substr(path.rfind('/') + 1) : nearPath(path);
}

/// One note for all the lines inside the user's own.
Note noteLibraryLines(std::span<const Location> lines, View view) {
  Note note = {shownIn(view, lines.front()), "by way of this line of a library"};
  for (const Location& line : lines.subspan(1))
    note.message += concat(&line == &lines[1] ? ", from " : ", ", briefPath(line.file), ':', line.line);
  return note;
}

/// One note for each line of the stack after the one at position `shown`.
void addCallers(std::vector<Note>& notes, const Finding& finding, std::size_t shown, View view) {
  std::size_t position = 0;
  const auto addLines = [&](std::span<const Location> lines, const std::string& first) {
    for (const Location& line : lines)
      if (position++ > shown)
        notes.push_back({shownIn(view, line), &line == lines.data() ? first : "inlined here"});
  };
  addLines(finding.sources, "");
  for (const Call& call : finding.calls) {
    const std::string text = concat(quote(call.callee), " was called here");
    if (call.place.sources.empty())
      notes.push_back({call.place.instruction, text});
    addLines(call.place.sources, text);
  }
}

Note atSourceLine(Note note) {
  if (const Location* line = ownLine(note.sources))
    note.location = excerptOf(*line);
  else if (note.location.excerpt.empty() && note.location.line != 0)
    note.location.file = nearPath(note.location.file);
  if (note.sources.size() == 1)
    note.sources.clear();
  for (Location& line : note.sources)
    line.file = briefPath(line.file);
  return note;
}

std::string describeWho(const Finding& finding) {
  return concat("in ", describeThreads(finding.block, finding.warp, finding.lanes),
                finding.count > 1 ? concat(", and ", counted(finding.count - 1, "more time")) : "");
}

std::string describeLaunchAndRule(const Finding& finding) {
  const std::string rule = concat("'ptxi explain ", finding.rule->id, "' describes the rule");
  return finding.launch == 0
             ? rule
             : concat("in kernel '", KernelName(finding.kernel).readable(), "', launch ", finding.launch, "; ", rule);
}

} // namespace

Diagnostic toDiagnostic(const Finding& finding, View view) {
  const std::vector<Location> stack = stackOf(finding);
  const Location* own = ownLine(stack);
  const bool atSource = view == View::Source && own != nullptr;
  Diagnostic diagnostic{finding.severity, atSource ? excerptOf(*own) : finding.location,
                        concat(finding.message, " [", nameOf(finding.kind), ']')};
  std::vector<Note>& notes = diagnostic.notes;
  if (finding.lanes != 0) // A GPU does not tell who it was.
    notes.push_back({atSource || own == nullptr ? Location() : *own, describeWho(finding)});
  const std::size_t shown = own != nullptr ? own - stack.data() : 0;
  if (shown != 0)
    notes.push_back(noteLibraryLines(std::span(stack).first(shown), view));
  addCallers(notes, finding, shown, view);
  if (atSource && !finding.location.excerpt.empty())
    notes.push_back({.message = concat("the instruction is ", oneLine(finding.location.excerpt))});
  for (const Note& note : finding.notes)
    notes.push_back(view == View::Source ? atSourceLine(note) : note);
  notes.push_back({.message = describeLaunchAndRule(finding)});
  return diagnostic;
}

} // namespace ptxi::findings
