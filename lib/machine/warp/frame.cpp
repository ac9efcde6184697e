#include "machine/warp/frame.h"

#include <algorithm>
#include <utility>

namespace ptxi::machine {

Address Frame::localEnd() const {
  constexpr Address kGap = 1024;
  if (allocations.empty())
    return localBase + routine->localSpan;
  const Region& last = allocations.back()->region;
  return localBase + alignUp(last.base + last.size + kGap, kGap);
}

[[gnu::noinline]] Frame& FramePool::make(const Routine& routine) {
  Frame& frame = frames_.emplace_back();
  frame.routine = &routine;
  frame.registers.resize(routine.frameBytes);
  frame.undefined.resize(routine.registerOfRow.size());
  return frame;
}

void FramePool::prepare(LaneBytes& memory, std::uint32_t stride) const {
  memory.stride = stride;
  memory.bytes.resize(std::size_t{stride} * kWarpSize);
  fillUndefined(memory.bytes.bytes(), fill_, stride);
  if (tracksDefinedness_) {
    memory.defined.resize(std::size_t{stride} * kWarpSize);
    std::ranges::fill(memory.defined.bytes(), 0);
  }
}

[[gnu::noinline]] void FramePool::wipe(Frame& frame) const {
  const Routine& routine = *frame.routine;
  if (std::exchange(frame.tainted, routine.inspected) && tracksDefinedness_) {
    std::fill(frame.undefined.begin() + 1, frame.undefined.end(), routine.inspected ? kAllLanes : 0);
    for (const auto& row : frame.undefinedRows)
      if (row)
        row->lanes = 0;
  }
  for (const Slot& slot : routine.readBeforeWritten) {
    fillUndefined({frame.registers.data() + slot.offset, bytesOf(slot.kind)}, fill_, slot.row);
    frame.undefined[slot.row] = tracksDefinedness_ ? kAllLanes : 0;
  }
  if (routine.localBytes != 0)
    prepare(frame.locals, routine.localBytes);
  frame.allocations.clear();
  frame.stackBytes = routine.localBytes;
  frame.dynamicStackBytes = 0;
}

} // namespace ptxi::machine
