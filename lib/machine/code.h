#pragma once

#include "machine/memory/region.h"
#include "machine/needs.h"
#include "machine/op.h"

#include <deque>

namespace ptxi::machine {

/// Rows are aligned for the widest vectors.
struct alignas(64) RowChunk {
  std::array<std::uint8_t, 64> bytes;
};

/// The storage of one bank, or of a frame's local memory.
class RowStorage {
public:
  void resize(std::size_t bytes) { chunks_.resize((bytes + sizeof(RowChunk) - 1) / sizeof(RowChunk)); }
  std::uint8_t* data() { return reinterpret_cast<std::uint8_t*>(chunks_.data()); }
  const std::uint8_t* data() const { return reinterpret_cast<const std::uint8_t*>(chunks_.data()); }
  std::span<std::uint8_t> bytes() { return {data(), chunks_.size() * sizeof(RowChunk)}; }
  std::span<const std::uint8_t> bytes() const { return {data(), chunks_.size() * sizeof(RowChunk)}; }
  bool empty() const { return chunks_.empty(); }

private:
  std::vector<RowChunk> chunks_;
};

constexpr std::uint32_t bytesOf(RowKind kind) {
  return kind == RowKind::Predicate ? sizeof(LaneMask) : kWarpSize * (kind == RowKind::Word ? 4 : 8);
}

/// A .local or .param variable of a function.
struct LocalVariable {
  Region region;
  std::uint32_t variable = 0; ///< Index into Module::variables.
  std::uint32_t storage = 0;  ///< Where lane 0's copy lies in Frame::locals. The other lanes' follow it, end to end.

  std::size_t storageOf(unsigned lane) const { return storage + lane * region.size; }
};

/// A function, lowered.
struct Routine {
  static constexpr std::uint32_t kNoRegister = 0xffffffff;

  const ir::Function* function = nullptr;
  std::uint32_t index = 0; ///< In Module::functions.
  bool inspected = false;  ///< Whether its registers are read from outside.
  std::vector<Op> ops;
  std::vector<OpDetail> details;
  ir::Instruction end; ///< The return that the last op stands for, when the body runs off its end.

  /// The slot of each of the function's registers. The high half of a .b128 is `highHalf` of its slot.
  std::vector<Slot> registers;
  Slot carry;
  /// For each row, the register that it belongs to.
  std::vector<std::uint32_t> registerOfRow;
  std::uint32_t frameBytes = 0;
  /// The rows that a lane could read before it writes them, and which therefore need the rules' fill.
  std::vector<Slot> readBeforeWritten;

  /// By ascending address.
  std::deque<LocalVariable> locals;
  std::uint32_t localBytes = 0; ///< The storage of one lane.
  std::uint32_t localSpan = 0;  ///< The addresses that a frame takes, gaps included.

  std::span<const LocalVariable* const> kernelLocals; ///< Kernel::locals.

  const LocalVariable& local(std::uint32_t variable) const { return *kernelLocals[variable]; }
};

constexpr Slot highHalf(Slot slot) {
  slot.offset += bytesOf(slot.kind);
  ++slot.row;
  return slot;
}

/// A row of the Thread or Block bank.
struct SpecialRow {
  Slot slot;
  /// None for the address of shared memory, which depends on the block's rank.
  std::optional<ir::Special> special;
  /// The component or number; or the offset in shared memory.
  std::uint64_t argument = 0;
};

struct SharedVariable {
  std::string name;
  std::uint32_t offset = 0; ///< Its address in the block of rank 0.
  std::uint32_t size = 0;
};

/// How an op's result may depend on the schedule even though the kernel has no data race.
enum class Sensitivity : std::uint8_t {
  StrongAccess,
  Atomic,
  Phase,
  Election,
  Convergence,
  Placement,
  Clock,
  DeviceRuntime,
  BlockOrder, ///< Any other op that sets Semantics::ordersBlocks.
};

struct SensitiveOp {
  const Op* op = nullptr;
  Sensitivity why = Sensitivity::StrongAccess;
};

/// An entry with all that it can call, lowered for one size of dynamic shared memory.
struct Kernel {
  std::shared_ptr<const ir::Module> module;
  const Routine* entry = nullptr;
  /// By index in Module::functions; null for those that the kernel cannot reach.
  std::vector<std::unique_ptr<Routine>> routines;

  /// Keeps the handlers alive that were generated for it.
  std::shared_ptr<const void> nativeCode;

  /// The local variables of all routines, by index in Module::variables.
  std::vector<const LocalVariable*> locals;

  /// Never written once the kernel is lowered, but rows are addressed alike in all banks.
  mutable RowStorage constants;
  std::vector<SpecialRow> specials;
  /// The hoisted ops, in order, by what their results depend on: the launch alone, the thread's place in its block, or
  /// the block's place in the grid.
  std::vector<const Op*> onceForLaunch;
  std::vector<const Op*> onceForWarp;
  std::vector<const Op*> onceForBlock;
  std::uint32_t threadBankBytes = 0;
  std::uint32_t blockBankBytes = 0;

  /// By ascending offset; dynamic shared memory is last.
  std::vector<SharedVariable> shared;
  std::uint32_t staticSharedBytes = 0;
  std::uint32_t dynamicSharedBytes = 0;

  /// Where each parameter lies among them all.
  std::vector<std::uint32_t> parameterOffsets;
  std::uint32_t parameterBytes = 0;

  /// How many values Op::site has. The lowest `fixedSites` belong to ops whose address depends on the thread alone.
  std::uint32_t sites = 0;
  std::uint32_t fixedSites = 0;

  /// Whether the result may depend on the order of the blocks even without a data race.
  bool ordersBlocks = false;
  /// Whether it may draw from a work queue: it has an atomic on global memory in a loop, and reads the result.
  bool drawsTickets = false;
  std::vector<SensitiveOp> sensitiveOps;
  Needs needs;
  /// Unknown for a kernel that nothing watches.
  WriteSources writeSources;
};

} // namespace ptxi::machine
