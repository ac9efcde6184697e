#include "machine/report.h"

#include "machine/grid.h"
#include "support/text.h"

namespace ptxi::machine {
namespace {

/// The outermost place that `.loc` gives, which is in the user's own code rather than in an inlined header.
Location sourceOf(const Grid& grid, const Op& op) {
  const std::vector<ir::DebugLocation>& callers = op.detail->function->inlinedAt;
  ir::DebugLocation debug = op.instruction().debug;
  for (std::size_t hops = 0; debug.inlinedAt != 0 && hops < callers.size(); ++hops)
    debug = callers[debug.inlinedAt - 1];
  const auto file = grid.module().files.find(debug.file);
  if (debug.line == 0 || file == grid.module().files.end())
    return {};
  return {.file = file->second, .line = debug.line, .column = debug.column};
}

/// A header's function that is not inlined, as under -G, says little without the calls that led to it.
void noteCallers(const Warp& warp, const Op& op, findings::Finding& finding) {
  constexpr unsigned kMostCallers = 4;
  const Frame* frame = warp.frame;
  if (frame == nullptr || frame->routine->function != op.detail->function)
    return;
  for (unsigned shown = 0; frame->call != nullptr && shown < kMostCallers; frame = frame->caller, ++shown)
    finding.notes.push_back(
        noteAt(*warp.grid, *frame->call, concat(quote(demangle(frame->routine->function->name)), " was called here")));
}

std::string describeWait(const Wait& wait) {
  switch (wait.reason) {
  case Wait::For::Join: return "for the other side of a branch";
  case Wait::For::Collective: return concat("for the lanes of the mask ", hex(wait.members, 8));
  case Wait::For::WarpAtBarrier: return concat("for the rest of the warp to reach barrier ", wait.barrier);
  case Wait::For::Barrier: return concat("at barrier ", wait.barrier);
  case Wait::For::Condition: return concat("for ", wait.condition->what);
  case Wait::For::Nothing: break;
  }
  return "";
}

} // namespace

Location locate(const Grid& grid, const Op& op) { return grid.module().source->locate(op.instruction().range); }

Note noteAt(const Grid& grid, const Op& op, std::string message) {
  if (const Location source = sourceOf(grid, op); source.line != 0)
    message += concat(" (", source.file, ':', source.line, ')');
  return {locate(grid, op), std::move(message)};
}

void report(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  const findings::FindingList::Key key{incident.kind, incident.severity, &incident.op.instruction(), incident.other};
  findings::FindingList& findings = warp.worker->log.findings;
  if (findings.fold(key))
    return;
  const Grid& grid = *warp.grid;
  findings::Finding finding{.kind = incident.kind,
                            .severity = incident.severity,
                            .location = locate(grid, incident.op),
                            .source = sourceOf(grid, incident.op),
                            .kernel = grid.kernel->entry->function->name,
                            .block = warp.block->position,
                            .warp = warp.index,
                            .lanes = incident.lanes};
  explain(finding);
  noteCallers(warp, incident.op, finding);
  grid.notify(&Observer::onFinding, finding);
  findings.add(key, std::move(finding));
}

void fault(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  // It must not fold into an earlier, harmless finding at the same place.
  static constexpr char kFatal = 0;
  report(warp, {incident.kind, incident.op, incident.lanes, Severity::Error, &kFatal}, explain);
  throw Halt();
}

void giveUp(const Warp& warp, const Op& op, const std::string& message) {
  const Note who = remark(concat("in ", describeThreads(warp, warp.active)));
  throw Error(Status::Unsupported, {Diagnostic{Severity::Error, locate(*warp.grid, op), message, {who}}});
}

std::string describeThreads(const Warp& warp, LaneMask lanes) {
  return findings::describeThreads(warp.block->position, warp.index, lanes);
}

std::string describeGroup(const Warp& warp, const LaneGroup& group) {
  const bool one = laneCount(group.lanes) == 1;
  const unsigned line = warp.grid->module().source->lineOf(group.op->instruction().range.offset);
  if (group.ready())
    return concat(describeLanes(group.lanes), one ? " is" : " are", " at line ", line);
  return concat(describeLanes(group.lanes), one ? " waits" : " wait", " on line ", line, ' ', describeWait(group.wait));
}

} // namespace ptxi::machine
