#include "machine/report.h"

#include "machine/finding_facts.h"
#include "machine/grid.h"
#include "support/text.h"

namespace ptxi::machine {
namespace {

void record(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  const ir::Instruction* instruction = &incident.op.instruction();
  const findings::FindingList::Key key{&incident.rule, instruction,
                                       incident.other != nullptr ? &incident.other->instruction() : nullptr,
                                       digestOfCallsTo(warp, incident.op)};
  findings::FindingList& findings = warp.worker->log.findings;
  if (findings.fold(key))
    return;
  const Grid& grid = *warp.grid;
  findings::Finding finding{.kind = grid.checks.kindOf(incident.rule),
                            .severity = incident.rule.severity,
                            .location = locate(grid, incident.op),
                            .sources = sourcesOf(grid.module(), incident.op),
                            .kernel = grid.kernel->entry->function->name,
                            .block = warp.block->position,
                            .warp = warp.index,
                            .lanes = incident.lanes,
                            .rule = &incident.rule,
                            .calls = callsTo(warp, incident.op),
                            .endedLaunch = grid.checks.endsLaunch(incident.rule)};

  if (incident.other != nullptr)
    finding.other = {locate(grid, *incident.other), sourcesOf(grid.module(), *incident.other)};
  explain(finding);
  if (incident.region != nullptr)
    describeMemory(grid, *incident.region, finding);
  if (findings.isFirstAt(instruction, finding.kind, finding.severity) || finding.endedLaunch)
    grid.notify(&Observer::onFinding, finding);
  findings.add(key, std::move(finding));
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
  return {.location = locate(grid, op), .message = std::move(message), .sources = sourcesOf(grid.module(), op)};
}

void report(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  const findings::Checks checks = warp.grid->checks;
  if (checks.reports(incident.rule))
    record(warp, incident, explain);
  if (checks.endsLaunch(incident.rule))
    throw Halt();
}

void fault(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  record(warp, incident, explain);
  throw Halt();
}

void giveUp(const Warp& warp, const Op& op, const std::string& message, Setting setting) {
  const Note who = remark(concat("in ", describeThreads(warp, warp.active)));
  throw Error(Status::Unsupported, {Diagnostic{Severity::Error, locate(*warp.grid, op), message, {who}, setting}});
}

void noteIncomplete(Worker& worker, findings::Shortfall shortfall) { worker.log.findings.add(std::move(shortfall)); }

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
