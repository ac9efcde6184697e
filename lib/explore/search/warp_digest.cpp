#include "explore/search/warp_digest.h"

#include "analysis/flow_graph.h"
#include "analysis/liveness.h"

#include <llvm/ADT/Hashing.h>

#include <map>

namespace ptxi::explore {
namespace {

llvm::hash_code hashOf(std::span<const std::uint8_t> bytes) {
  return llvm::hash_combine_range(bytes.data(), bytes.data() + bytes.size());
}

} // namespace

/// A function may be called from a loop, so all of it counts as one.
std::span<const machine::Op> WarpDigester::loopAround(const machine::LaneGroup& group) {
  const machine::Routine& routine = *group.frame->routine;
  if (!routine.function->isKernel)
    return routine.ops;
  const auto [entry, isNew] = loops_.try_emplace(&routine);
  if (isNew)
    entry->second = analysis::outermostLoops(routine);
  return entry->second[group.op - routine.ops.data()];
}

/// The rows that the group's loop writes, and that are live where it stands.
const std::vector<machine::Slot>& WarpDigester::changingSlots(const machine::LaneGroup& group) {
  const auto [entry, isNew] = slots_.try_emplace(group.op);
  if (!isNew)
    return entry->second;
  const machine::Routine& routine = *group.frame->routine;
  std::map<std::uint32_t, machine::Slot> written;
  for (const machine::Op& op : loopAround(group))
    for (const machine::Slot& slot : op.destinations())
      written.emplace(slot.row, slot);
  for (const machine::Slot& slot : analysis::slotsOf(routine, routine.function->parameters))
    written.emplace(slot.row, slot);
  for (const auto& [row, slot] : written)
    if (row != 0 && analysis::isLiveAt(routine, row, *group.op))
      entry->second.push_back(slot);
  return entry->second;
}

std::optional<std::size_t> WarpDigester::digestOf(machine::Warp& warp) {
  if (warp.groups.empty() || loopAround(warp.running()).empty())
    return std::nullopt;
  std::size_t sum = 0; // The order of the groups does not matter.
  for (const machine::LaneGroup& group : warp.groups) {
    llvm::hash_code digest = llvm::hash_combine(group.op, group.lanes, group.wait.reason);
    for (const machine::Slot& slot : changingSlots(group))
      digest =
          llvm::hash_combine(digest, hashOf(group.frame->registers.bytes().subspan(slot.offset, bytesOf(slot.kind))));
    for (machine::Frame* frame = group.frame; frame != nullptr; frame = frame->caller) {
      digest = llvm::hash_combine(digest, frame->call, hashOf(frame->locals.bytes.bytes()));
      if (frame != group.frame)
        digest = llvm::hash_combine(digest, hashOf(frame->registers.bytes()));
      for (const auto& allocation : frame->allocations)
        digest = llvm::hash_combine(digest, hashOf(allocation->memory.bytes.bytes()));
    }
    sum += digest;
  }
  return sum;
}

} // namespace ptxi::explore
