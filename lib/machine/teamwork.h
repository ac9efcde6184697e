#pragma once

#include "machine/memory/update_queue.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::machine {

/// One host thread's part in a launch that several run. Through it, the instructions whose order among blocks can show
/// take effect as they would on one thread.
class Teamwork {
public:
  virtual ~Teamwork() = default;

  /// For a strong access or an atomic. Returns once no earlier block will touch what it may touch.
  virtual void awaitTurn(const Op& op) = 0;
  /// Whether the op is a reduction that goes through the queue, and not through awaitTurn.
  virtual bool queues(const Op& op) const = 0;
  /// The queue, unless something other than a reduction may look at the region. It has room for one instruction.
  virtual UpdateQueue* queueFor(const Region& region) = 0;
  /// For such a reduction that cannot be queued after all: calls `update` when memory is as on one thread.
  virtual void bypassQueue(llvm::function_ref<void()> update) = 0;
};

} // namespace ptxi::machine
