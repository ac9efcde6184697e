#pragma once

#include "runtime/order/access_recorder.h"

namespace ptxi::runtime {

/// Of the commands that follow from one launch of the host. A clock may need a count for each, so the cost is
/// quadratic.
inline constexpr std::size_t kMostOrderedCommands = 2048;

/// What a grid has touched between two of the commands that it has issued.
struct Stretch {
  std::size_t commandsBefore = 0;
  AccessSet accesses;
  /// As AccessRecorder::releases.
  bool releases = false;
};

/// Notes the bytes of global memory that a grid touches, and cuts the record wherever the grid issues a command.
class StretchRecorder final : public machine::Observer {
public:
  /// In order. The launch must be over.
  std::vector<Stretch> take();

  /// A grid that issues commands has only one host thread.
  Interests interests() const override { return {.concurrent = true}; }
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onFence(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Order order,
               machine::Scope scope) override;

private:
  void endStretch();

  AccessRecorder recorder_{false};
  std::size_t commands_ = 0;
  std::vector<Stretch> stretches_;
};

} // namespace ptxi::runtime
