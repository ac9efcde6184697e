#pragma once

#include "isa/memory/reduction.h"
#include "isa/table/form.h"
#include "machine/async/async.h"

// What the instructions that start asynchronous work have in common.
namespace ptxi::isa {

/// Reads one lane's operands in the order written. Undefined ones are reported.
class LaneOperands {
public:
  /// `lanes` are those that run the instruction together.
  LaneOperands(machine::Warp& warp, const machine::Op& op, unsigned lane, LaneMask lanes = 0)
      : warp(warp), op(op), lane(lane), lanes_(lanes) {}

  machine::Address address(ir::Space space);
  /// `use` finishes "an undefined value is used ...".
  std::uint64_t value(std::string_view use);
  /// For data, which may be undefined.
  const machine::Slot& slot() { return op.sources()[slots_++]; }
  bool repeatsEarlierLane() const;

  /// Checks an access. Nothing if it is out of bounds.
  machine::Place locate(machine::Address address, const machine::Access& access, std::uint32_t alignment) const;
  /// The range at a place that has been located, as observers are told of it.
  std::optional<machine::Footprint> footprintOf(machine::Place place, const machine::Access& access) const;

  machine::Warp& warp;
  const machine::Op& op;
  unsigned lane;

private:
  LaneMask lanes_;
  std::size_t slots_ = 0;
  std::size_t addresses_ = 0;
};

/// How observers see an operation that changes an mbarrier.
inline constexpr machine::Access kMbarrierUpdate = {sizeof(std::uint64_t), machine::AccessKind::Atomic,
                                                    ir::Space::Generic, machine::Order::Relaxed,
                                                    machine::Scope::Cluster};

/// Where an mbarrier lies. Ends the launch unless that is within a shared variable.
machine::Place locateMbarrier(const machine::Actor& actor, machine::Address address, ir::Space space);

/// The next operand, as a mask of blocks. Ends the launch if it names one that the cluster lacks.
std::uint32_t readBlockMask(LaneOperands& operands);

/// Arrives at an mbarrier of the cluster once the work before the ticket, in its queue, is done.
void startArrival(const LaneOperands& operands, machine::Address barrier, machine::AsyncTicket ticket);

/// Starts a transfer of one lane that belongs to its next bulk group.
void startInBulkGroup(const LaneOperands& operands, machine::Transfer transfer);

/// Where a transfer to shared memory goes, and the mbarrier that counts its bytes.
struct Delivery {
  machine::Address to = 0;
  machine::Address barrier = 0;
  ir::Space space = ir::Space::SharedCluster;
  std::uint32_t bytes = 0;
  machine::Proxy proxy = machine::Proxy::Async;
  bool pair = false; ///< Under .cta_group::2 the mbarrier may be in the other block of the receiver's pair.
};

/// Starts a transfer of one lane to one block, which ends at an mbarrier.
void startDeliveryTo(const LaneOperands& operands, const Delivery& delivery, machine::Transfer transfer);

/// Starts a transfer of one lane that ends at an mbarrier. Under .multicast::cluster it reads the mask of blocks, which
/// must be the next operand, and starts one for each. `plan` makes the transfer to an address.
void startDelivery(LaneOperands& operands, const Delivery& delivery,
                   llvm::function_ref<machine::Transfer(machine::Address to)> plan);

/// Makes the transfer a reduction.
void reduceInto(machine::Transfer& transfer, Reduction reduction, bool flushes = false);

/// The handler of an instruction that each lane carries out for itself.
template <void (*Body)(LaneOperands&)>
const machine::Op* laneByLane(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    LaneOperands operands(warp, op, lane, lanes);
    Body(operands);
  }
  return op.next();
}

/// Closes a group, and waits for all but the newest few, in one of the queues.
Semantics commitGroup(machine::AsyncQueue queue);
Semantics waitForGroups(machine::AsyncQueue queue);

/// A row's check: the state spaces of a bulk copy are in the order that its completion needs, the destination's first.
std::string checkBulkSpaces(const Instruction& instruction);

} // namespace ptxi::isa
