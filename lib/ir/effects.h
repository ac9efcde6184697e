#pragma once

// What an instruction does, as data. Each row of the instruction table states it, so that no analysis, checker or
// front end needs to know how instructions are spelled.

#include <array>
#include <cstdint>

namespace ptxi::ir {

/// What an instruction takes an operand for.
enum class Role : std::uint8_t {
  Value, ///< A result, or a source about which there is no more to say.

  Carried,    ///< It is copied or added into the result, so a pointer here makes the result a pointer.
  Subtracted, ///< It is subtracted from the result.
  Sent,       ///< It goes to memory, to another lane or to a callee.

  // These lead to memory.
  Data,             ///< The address of a lane's own bytes.
  Replicated,       ///< A multimem address, which stands for the same bytes in each replica of a buffer.
  MatrixRow,        ///< The address of a 16-byte row of a matrix in shared memory.
  MatrixTile,       ///< The address of a matrix, which the whole warp gives alike.
  BulkData,         ///< The 16-byte aligned address of as many bytes as the ByteCount says.
  Mbarrier,         ///< The address of an mbarrier.
  TensorMap,        ///< The address of a tensor map, whose own bytes are accessed.
  Tensor,           ///< The address of a tensor map, with coordinates. The access is to the tensor that it describes.
  MatrixDescriptor, ///< A descriptor of a matrix in shared memory, unless the operand is a vector of registers.
  Texture,          ///< The handle of a texture, with coordinates.
  Surface,          ///< The handle of a surface, with coordinates.

  // Only certain values make sense for these.
  MemberMask,
  BarrierNumber,
  BarrierThreads,
  Arrivals,      ///< How many arrivals each phase of an mbarrier expects.
  ArrivalCount,  ///< How many arrivals one lane makes.
  MbarrierState, ///< The token that an arrival returned.
  PhaseParity,
  ByteCount,
  MatrixStride,     ///< In elements.
  SparsityMetadata, ///< Which elements of a sparse matrix are stored.
  TensorAddress,    ///< A lane and a column of tensor memory.
  ColumnCount,      ///< Of tensor memory.
  BlockRank,        ///< Within the cluster.
  BlockMask,        ///< One bit for each block of the cluster.
};

/// What happens to the memory that an operand leads to. A prefetch or a fence names memory, but does not access it.
enum class MemoryEffect : std::uint8_t { None, Read, Write, Update };

struct OperandUse {
  // NOLINTNEXTLINE(google-explicit-constructor): rows list plain roles beside reads(...) and writes(...).
  constexpr OperandUse(Role role = Role::Value, MemoryEffect memory = MemoryEffect::None)
      : role(role), memory(memory) {}

  Role role;
  MemoryEffect memory;

  constexpr bool leadsToMemory() const { return role >= Role::Data && role <= Role::Surface; }
  /// Whether the operand describes the memory, and does not point at it.
  constexpr bool isIndirect() const { return role >= Role::Tensor && role <= Role::Surface; }
  constexpr bool changesMemory() const { return memory == MemoryEffect::Write || memory == MemoryEffect::Update; }
};

constexpr OperandUse reads(Role role) { return {role, MemoryEffect::Read}; }
constexpr OperandUse writes(Role role) { return {role, MemoryEffect::Write}; }
constexpr OperandUse updates(Role role) { return {role, MemoryEffect::Update}; }

/// How an instruction's results come from its sources.
enum class ValueFlow : std::uint8_t {
  Computed,      ///< In none of the ways below.
  Moved,         ///< Its bits are copied, packed or unpacked.
  Selected,      ///< It is one of the Carried operands.
  Converted,     ///< It is the Carried operand in another type.
  MadeGeneric,   ///< It is the generic form of an address in the instruction's space.
  MadeSpecific,  ///< It is a generic address, converted to the instruction's space.
  Summed,        ///< It is a sum or a difference.
  Multiplied,    ///< It is the product of two numbers.
  Negated,       ///< Only the sign changes.
  ShiftedLeft,   ///< By the count in the last operand.
  Permuted,      ///< Fields of the sources are put side by side.
  Compared,      ///< It answers a question about the sources, and holds none of their bits.
  MatrixProduct, ///< It comes from the tensor cores.
  Loaded,        ///< It comes from memory.
  Shuffled,      ///< It comes from another lane.
  Returned,      ///< It comes from a callee: the instruction is a call.
};

/// Which threads execute an instruction together.
enum class Collective : std::uint8_t { None, Warp, Warpgroup, Block, Cluster };

/// The kind of asynchronous work that an instruction starts or orders.
enum class AsyncClass : std::uint8_t {
  None,
  Copy,            ///< cp.async, in the generic proxy.
  Bulk,            ///< Bulk and tensor copies, in the async proxy.
  SignallingStore, ///< st.async and red.async.
  TensorMemory,    ///< tcgen05.
  GroupProduct,    ///< wgmma, in the async proxy.
};

/// An instruction's part in that work.
enum class AsyncStep : std::uint8_t { None, Issue, Commit, Wait, Fence };

struct Effects {
  static constexpr std::size_t kMostOperands = 8;

  ValueFlow flow = ValueFlow::Computed;
  /// In the order of the row's operands. Those that are left out are plain values.
  std::array<OperandUse, kMostOperands> operands = {};
  Collective collective = Collective::None;
  AsyncClass async = AsyncClass::None;
  AsyncStep step = AsyncStep::None;
  bool readsCarry = false;
  bool writesCarry = false;
  /// The result is a token, or an address that differs between machines, so two runs need not agree on it.
  bool opaque = false;
  /// It reads through a cache that the writes of its own launch do not update.
  bool nonCoherent = false;

  constexpr OperandUse useOf(std::size_t operand) const {
    return operand < kMostOperands ? operands[operand] : OperandUse();
  }
  constexpr bool isCall() const { return flow == ValueFlow::Returned; }
  /// Whether it is an ordinary load or store, by which a compiler may spill and refill registers.
  constexpr bool isPlainAccess() const {
    const OperandUse target = operands[flow == ValueFlow::Loaded ? 1 : 0];
    return target.role == Role::Data && async == AsyncClass::None &&
           (target.memory == MemoryEffect::Read || target.memory == MemoryEffect::Write);
  }
  constexpr bool is(AsyncClass work, AsyncStep part) const { return async == work && step == part; }

  /// These effects, with one more operand's use.
  constexpr Effects with(std::size_t operand, OperandUse use) const {
    Effects result = *this;
    result.operands[operand] = use;
    return result;
  }
};

/// The effects of an instruction that touches nothing but its own lane's registers, and passes no pointer on.
inline constexpr Effects kComputes = {};

} // namespace ptxi::ir
