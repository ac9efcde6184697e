#include "trace/describe.h"

#include "support/text.h"
#include "trace/format/json_string.h"
#include "trace/values.h"

namespace ptxi::trace {
namespace {

/// "x+16" if the address lies in a buffer or a variable of the launch, else "global 0x1000".
std::string describeAddress(const Launch& launch, ir::Space space, std::uint64_t address) {
  const Region* region = launch.regionAt(space, address);
  if (region && space == ir::Space::Param)
    return concat("parameter ", region->name, address == region->address ? "" : concat('+', address - region->address));
  return region ? concat(region->name, '+', address - region->address) : concat(ir::nameOf(space), ' ', hex(address));
}

std::string describeAccess(const Launch& launch, const Access& access, unsigned lane) {
  const auto address = static_cast<std::uint64_t>(access.addresses[lane]);
  const Region* region = launch.regionAt(access.space, address);
  const bool isRead = access.kind == AccessKind::Load;
  return concat(isRead ? "reads " : (access.kind == AccessKind::Store ? "writes " : "updates "),
                describeAddress(launch, access.space, address),
                isRead && region && region->line != 0 ? concat(" (declared on line ", region->line, ')') : "");
}

/// A pointer into a buffer says more as a name and an offset than as a number.
std::string describeValue(const Launch& launch, const Write& write, unsigned lane) {
  const Bits value = write.values[lane];
  const auto address = static_cast<std::uint64_t>(value);
  if (ir::bitsOf(write.type) == 64 && !ir::isFloat(write.type) && write.undefined[lane] == 0 &&
      launch.regionAt(ir::Space::Global, address))
    return concat(showBits(value, write.values.digits), " (", describeAddress(launch, ir::Space::Global, address), ')');
  return showValue(write.type, value, write.values.digits, write.undefined[lane]);
}

std::string lanesDo(const Site& site, std::string_view verb) {
  return concat(describeLanes(site.lanes), ' ', verb, laneCount(site.lanes) == 1 ? "s" : "");
}

struct InWords {
  std::string operator()(const Step& step) const { return concat(lanesDo(step.at, "run"), ' ', step.text); }
  std::string operator()(const Header& header) const { return (*this)(header.launch); }
  std::string operator()(const Launch& launch) const {
    return concat("a launch with grid ", describe(launch.grid), " and block ", describe(launch.block),
                  launch.cluster == ir::Dim3{} ? "" : concat(" in clusters of ", describe(launch.cluster)));
  }
  std::string operator()(const Source& /*source*/) const { return "source text"; }
  std::string operator()(const Split& split) const {
    std::string text = concat(lanesDo(split.at, "split"), " into ");
    for (const Split::Arm& arm : split.arms)
      text += concat(&arm == split.arms.data() ? "" : " | ", laneRanges(arm.lanes));
    return text;
  }
  std::string operator()(const Join& join) const { return lanesDo(join.at, "join"); }
  std::string operator()(const Wait& wait) const { return concat(lanesDo(wait.at, "wait"), " on a ", wait.reason); }
  std::string operator()(const Barrier& barrier) const {
    return concat(barrier.action == "arrive" ? lanesDo(barrier.at, "arrive") + " at" : lanesDo(barrier.at, "leave"),
                  " barrier ", barrier.id);
  }
  std::string operator()(const Call& call) const { return concat(lanesDo(call.at, "call"), ' ', call.function); }
  std::string operator()(const Return& done) const { return lanesDo(done.at, "return"); }
  std::string operator()(const Exit& exit) const { return lanesDo(exit.at, "exit"); }
  std::string operator()(const Async& async) const {
    return concat(async.operation, " #", async.id, " of ", describeLanes(async.at.lanes),
                  async.action == "issue" ? " is issued" : " completes");
  }
  std::string operator()(const Print& print) const {
    return concat(print.at.lanes == 0 ? "a thread prints" : lanesDo(print.at, "print"), ' ', jsonString(print.text),
                  print.bytes.empty() ? "" : concat(" (bytes ", print.bytes, ')'));
  }
  std::string operator()(const Finding& finding) const {
    return concat(finding.severity, " [", finding.kind, "]: ", finding.message);
  }
  std::string operator()(const Overflow& overflow) const {
    return concat("the log of ", describeLanes(overflow.at.lanes), " is full");
  }
  std::string operator()(const BufferDump& buffer) const {
    return concat("the final contents of ", buffer.name, ", ", ir::nameOf(buffer.type), '[', buffer.count, ']');
  }
  std::string operator()(const End& end) const {
    return end.stopped.empty() ? "the run ends" : concat("the run is stopped (", end.stopped, ')');
  }
};

} // namespace

std::string describe(ir::Dim3 position) { return concat('(', position.x, ',', position.y, ',', position.z, ')'); }

std::string describeEffects(const Launch& launch, const Step& step, unsigned lane) {
  if (!hasLane(step.executed, lane))
    return hasLane(step.at.lanes, lane) ? "guard false" : "not active";
  constexpr unsigned kMostShown = 4;
  std::string text;
  unsigned count = 0;
  for (const Write& write : step.writes)
    if (write.values.has(lane) && count++ < kMostShown)
      text += concat(text.empty() ? "" : ", ", write.name, " = ", describeValue(launch, write, lane));
  if (count > kMostShown)
    text += concat(" and ", count - kMostShown, " more");
  for (const Access& access : step.accesses)
    if (access.addresses.has(lane))
      text += concat(text.empty() ? "" : ", ", describeAccess(launch, access, lane));
  std::string last;
  for (const TensorCells& cells : step.tensorMemory) {
    std::string part = concat(cells.kind == AccessKind::Load ? "reads" : "writes", " columns ", cells.column, '-',
                              cells.column + cells.columns - 1, " of tensor memory");
    if (part != last)
      text += concat(text.empty() ? "" : ", ", part);
    last = std::move(part);
  }
  return text;
}

std::string describe(const Event& event) { return std::visit(InWords{}, event); }

} // namespace ptxi::trace
