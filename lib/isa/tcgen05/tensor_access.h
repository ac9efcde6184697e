#pragma once

#include "isa/async/async_issue.h"
#include "machine/memory/tensor_memory.h"

#include <llvm/ADT/SmallVector.h>

// What the tcgen05 instructions have in common.
namespace ptxi::isa {

using machine::TensorAddress;
using machine::TensorMemory;
using machine::TensorTile;
using machine::TensorUse;

/// The next operand, as an address in tensor memory.
TensorAddress readTensorAddress(LaneOperands& operands);

/// The issuing block, or under `.cta_group::2` both blocks of its pair, the even one first.
llvm::SmallVector<machine::Block*, 2> blocksOfGroup(const machine::Actor& actor, bool pair);

/// Checks that the tile is allocated, and tells the observers. A tile that tensor memory lacks ends the launch.
void touchTile(const machine::Actor& actor, const TensorTile& tile, TensorUse use);

/// Ends the launch at an address whose lane is not where the instruction's shape may start.
[[noreturn]] void faultAtLane(const machine::Actor& actor, unsigned lane, std::string_view allowed);

/// The source of a collective instruction that all lanes must give alike. Reports those that do not.
std::uint32_t uniformSource(machine::Warp& warp, const machine::Party& party, const machine::Slot& slot,
                            std::string_view what);

/// Puts one thread's product, copy or shift into the tensor core's pipeline, where it waits for a commit. `plan` reads
/// the operands, and announces accesses to shared memory under the ticket.
void startInPipeline(const LaneOperands& operands,
                     llvm::function_ref<std::unique_ptr<machine::Computation>(const machine::AsyncTicket&)> plan);

/// Moves every lane of each quarter to the lane before it, in the eight columns from `column` on.
void shiftLanes(TensorMemory& memory, unsigned column, const machine::Op& op);
inline constexpr unsigned kShiftedColumns = 8;

inline machine::Actor actorOf(const LaneOperands& operands) {
  return {operands.warp, operands.op, laneBit(operands.lane)};
}

inline constexpr Gate kWithTensorMemory = onlyOn(86, ir::kSm100f | ir::kSm110f);

} // namespace ptxi::isa
