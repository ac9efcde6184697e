#include "trace/finding_event.h"

#include "findings/stack.h"
#include "support/text.h"
#include "trace/listing.h"

namespace ptxi::trace {
namespace {

std::string ownSourceOf(std::span<const Location> stack) {
  const Location* own = findings::ownLine(stack);
  return own != nullptr ? sourcePlace(own->file, own->line) : "";
}

/// A note may be at an instruction, or in the host's code, as where memory was allocated.
Finding::Note noteOf(const Note& note, const std::string& ptxFile) {
  if (note.location.line != 0 && note.location.file != ptxFile)
    return {note.message, 0, sourcePlace(note.location.file, note.location.line)};
  return {note.message, note.location.line, ownSourceOf(note.sources)};
}

} // namespace

Finding eventOf(const findings::Finding& finding) {
  Finding event{.at = {finding.block, finding.warp, finding.location.line, finding.lanes},
                .kind = std::string(nameOf(finding.kind)),
                .severity = std::string(nameOf(finding.severity)),
                .message = finding.message,
                .rule = std::string(finding.rule != nullptr ? finding.rule->id : ""),
                .source = ownSourceOf(findings::stackOf(finding))};
  if (finding.other)
    event.other.line = finding.other->instruction.line;
  if (finding.memory)
    event.memory = {finding.memory->name, finding.memory->space, finding.memory->size};
  if (const auto* race = std::get_if<findings::RacingAccesses>(&finding.payload)) {
    event.other = {race->earlierBlock, race->earlierWarp, event.other.line, race->earlierLanes};
    event.offset = race->offset;
  }
  if (const auto* mismatch = std::get_if<findings::LaneMismatch>(&finding.payload))
    event.culprits = mismatch->culprits;
  for (const findings::Call& call : finding.calls)
    event.notes.push_back(
        {concat(quote(call.callee), " was called here"), call.place.instruction.line, ownSourceOf(call.place.sources)});
  for (const Note& note : finding.notes)
    event.notes.push_back(noteOf(note, finding.location.file));
  return event;
}

} // namespace ptxi::trace
