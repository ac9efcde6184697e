#include "machine/report.h"

#include "machine/grid.h"
#include "support/text.h"

namespace ptxi::machine {
namespace {

/// The line that `.loc` gives, and then the calls that inlined it.
std::vector<Location> sourcesOf(const Grid& grid, const Op& op) {
  const std::vector<ir::DebugLocation>& callers = op.detail->function->inlinedAt;
  std::vector<Location> sources;
  ir::DebugLocation debug = op.instruction().debug;
  for (std::size_t hops = 0; hops <= callers.size(); ++hops) {
    if (const auto file = grid.module().files.find(debug.file); debug.line != 0 && file != grid.module().files.end())
      sources.push_back({.file = file->second, .line = debug.line, .column = debug.column});
    if (debug.inlinedAt == 0)
      break;
    debug = callers[debug.inlinedAt - 1];
  }
  return sources;
}

findings::CodePlace placeOf(const Grid& grid, const Op& op) { return {locate(grid, op), sourcesOf(grid, op)}; }

/// A header's function that is not inlined, as under -G, says little without the calls that led to it.
void noteCallers(const Warp& warp, const Op& op, findings::Finding& finding) {
  constexpr unsigned kMostCallers = 4;
  const Frame* frame = warp.frame;
  if (frame == nullptr || frame->routine->function != op.detail->function)
    return;
  for (unsigned shown = 0; frame->call != nullptr && shown < kMostCallers; frame = frame->caller, ++shown) {
    finding.calls.push_back({demangle(frame->routine->function->name), placeOf(*warp.grid, *frame->call)});
    finding.notes.push_back(
        noteAt(*warp.grid, *frame->call, concat(quote(finding.calls.back().callee), " was called here")));
  }
}

findings::Memory memoryOf(const Region& region) {
  return {
      .space = region.space, .name = region.name, .size = region.allocatedSize, .allocatedAt = region.whereAllocated()};
}

void record(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain) {
  const ir::Instruction* instruction = &incident.op.instruction();
  const findings::FindingList::Key key{&incident.rule, instruction,
                                       incident.other != nullptr ? &incident.other->instruction() : nullptr};
  findings::FindingList& findings = warp.worker->log.findings;
  if (findings.fold(key))
    return;
  const Grid& grid = *warp.grid;
  findings::Finding finding{.kind = grid.checks.kindOf(incident.rule),
                            .severity = incident.rule.severity,
                            .location = locate(grid, incident.op),
                            .sources = sourcesOf(grid, incident.op),
                            .kernel = grid.kernel->entry->function->name,
                            .block = warp.block->position,
                            .warp = warp.index,
                            .lanes = incident.lanes,
                            .rule = &incident.rule};
  if (!finding.sources.empty())
    finding.source = finding.sources.back();
  if (incident.other != nullptr)
    finding.other = placeOf(grid, *incident.other);
  if (incident.region != nullptr)
    finding.memory = memoryOf(*incident.region);
  explain(finding);
  noteCallers(warp, incident.op, finding);
  if (findings.isFirstAt(instruction, finding.kind, finding.severity) || grid.checks.endsLaunch(incident.rule))
    grid.notify(&Observer::onFinding, finding);
  findings.add(key, std::move(finding));
}

const findings::Rule& unnamedRule(findings::FindingKind kind, Severity severity) {
  static const auto kRules = [] {
    std::map<std::pair<findings::FindingKind, Severity>, findings::Rule> rules;
    for (const std::string_view name : findings::findingKindNames())
      for (const Severity each : {Severity::Warning, Severity::Error})
        rules[{*findings::findingKindNamed(name), each}] = {name, *findings::findingKindNamed(name), each};
    return rules;
  }();
  return kRules.at({kind, severity});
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

Incident::Incident(findings::FindingKind kind, const Op& op, LaneMask lanes, Severity severity, const Op* other)
    : Incident(unnamedRule(kind, severity), op, lanes, other) {}

Note noteAt(const Grid& grid, const Op& op, std::string message) {
  return findings::withSourceLine(
      {.location = locate(grid, op), .message = std::move(message), .sources = sourcesOf(grid, op)});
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
