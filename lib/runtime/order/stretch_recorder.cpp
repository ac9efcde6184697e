#include "runtime/order/stretch_recorder.h"

#include "machine/grid.h"
#include "machine/warp/warp.h"

namespace ptxi::runtime {

std::vector<Stretch> StretchRecorder::take() {
  endStretch();
  return std::move(stretches_);
}

void StretchRecorder::endStretch() { stretches_.push_back({commands_, recorder_.take(), recorder_.releases()}); }

void StretchRecorder::onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                               const machine::Footprint& footprint) {
  if (const std::size_t issued = warp.grid->deviceQueue.issued.size();
      issued != commands_ && commands_ < kMostOrderedCommands) {
    endStretch();
    commands_ = issued;
  }
  recorder_.onAccess(warp, op, access, footprint);
}

void StretchRecorder::onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                                    const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) {
  onAccess(warp, op, access, footprint);
}

void StretchRecorder::onFence(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Order order,
                              machine::Scope scope) {
  recorder_.onFence(warp, op, lanes, order, scope);
}

} // namespace ptxi::runtime
