#pragma once

#include "ir/module.h"
#include "support/lane_mask.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ptxi::machine {

class Warp;
struct Op;

/// Executes `op` for `lanes`, those of the running group whose guard holds; there is at least one. Returns the op that
/// the group runs next, or null after it has told the warp where the group went.
using Handler = const Op* (*)(Warp& warp, const Op& op, LaneMask lanes);

/// Where rows live.
enum class Bank : std::uint8_t {
  Frame,    ///< Registers.
  Constant, ///< Immediates and the addresses of variables, made at load.
  Thread,   ///< Special registers that differ between the threads of a block.
  Block,    ///< The other special registers.
  Locals,   ///< The frame's variables. Only native code takes the scalar ones for rows.
};
inline constexpr std::size_t kBankCount = 5;

/// A predicate is one LaneMask. A value of up to 32 bits is 32 words, of which a reader ignores the bits beyond its
/// type. A 64-bit value is 32 double words, and a .b128 is two such rows with a slot each.
enum class RowKind : std::uint8_t { Predicate, Word, DoubleWord };

/// The place of an operand's row.
struct Slot {
  std::uint32_t offset = 0; ///< In bytes, within the bank.
  Bank bank = Bank::Constant;
  RowKind kind = RowKind::Word;
  bool negated = false;   ///< For `!p`.
  std::uint8_t bits = 32; ///< How many of the row's bits the op reads.
  /// Its number among the frame's rows, by which definedness is kept. 0 outside the frame: such rows are defined.
  std::uint32_t row = 0;
};

/// Whether a row is known to hold one value in all lanes.
constexpr bool isUniform(const Slot& slot) { return slot.bank == Bank::Constant || slot.bank == Bank::Block; }

/// How undefined bits pass from an op's sources to its destinations.
enum class Flow : std::uint8_t {
  Opaque,  ///< One undefined bit in a lane's sources makes all of its results undefined.
  Upward,  ///< A bit depends on the source bits at or below its place, as in a sum or the low half of a product.
  Bitwise, ///< A bit depends on at most one bit of each source: moves, logic, shifts, selections.
  Custom,  ///< The handler sees to it, with the functions of machine/warp/definedness.h.
};

/// What an op does to the order of execution, for the control-flow graph and for choosing host threads.
enum class Control : std::uint8_t { None, Branch, Call, Return, Exit, Trap };

/// How an op meets other threads.
enum class Exposure : std::uint8_t {
  None,
  // These are events: their order in time can matter, so a schedule may switch warps before any of them.
  PlainAccess,
  StrongAccess,
  Update, ///< An atomic operation or a reduction.
  Mbarrier,
  CountedBarrier,
  Fence, ///< Only fence.sc, since the other fences have no order among themselves.
  // The results of these depend on a choice of the hardware.
  Election,
  Convergence,
};

constexpr bool isEvent(Exposure exposure) { return exposure != Exposure::None && exposure <= Exposure::Fence; }

/// See isa/alu/primitive.h.
enum class Primitive : std::uint8_t;

/// What an instruction's form decides about an instruction when it is loaded.
struct Semantics {
  Handler handler = nullptr;
  /// If `handler` is vectorised: a handler that gives the same bits one lane at a time, in the plainest way.
  Handler reference = nullptr;
  /// May pick a faster handler, once the operands have their final places. Unless `instrumented`, nothing tracks
  /// definedness and no observer listens.
  Handler (*refine)(const Op& op, bool instrumented) = nullptr;
  /// Modifiers in whatever encoding the handler likes; it finds them in Op::flags.
  std::uint64_t flags = 0;
  Flow flow = Flow::Opaque;
  /// Bit i: source i steers the op, like a shift's count, so that one undefined bit there spoils the whole result.
  std::uint8_t steering = 0;
  Control control = Control::None;
  Primitive primitive{};
  /// A form states it only if it does not follow from the instruction's effects.
  Exposure exposure = Exposure::None;
  /// The carry flag is a predicate that becomes the last source, or the last destination.
  bool readsCarry = false;
  bool writesCarry = false;
  /// The handler takes rows of either width. Otherwise lowering converts each to the width of the operand's type.
  bool anyWidth = false;
  /// It does nothing but compute each lane's results from that lane's sources, or load them from .param.
  bool pure = false;
  bool readsClock = false;
  /// Its results come when it is waited for, though the lanes go on meanwhile.
  bool completesLater = false;
  /// Blocks could synchronise through it, or its result depends on their order, so their order must be kept.
  bool ordersBlocks = false;
  /// It orders blocks only if some instruction reads its result.
  bool ordersBlocksIfRead = false;
  /// For an atomic operation: updates leave the same value in any order if they have the same class, other than 0.
  std::uint64_t updateClass = 0;
  /// Whatever does not fit into `flags`.
  std::shared_ptr<const void> data;
};

/// What an op needs off its fast path.
struct OpDetail {
  const ir::Instruction* instruction = nullptr;
  const ir::Function* function = nullptr;
  Semantics semantics;
  /// The operands, flattened in the order written: a vector or a pair gives a slot for each element, and a .b128 two,
  /// low half first. An address gives its base (a Word or DoubleWord row), then any coordinates. A sink, and an
  /// absent destination of an op that is not pure, get a row that nobody reads. An absent source, a label and a callee
  /// give no slot.
  std::vector<Slot> destinations;
  std::vector<Slot> sources;
  /// The constant offset of each address operand.
  std::vector<std::int64_t> offsets;
  /// Where a branch may go, and where the lanes that part there meet again; null if they never do.
  std::vector<const Op*> targets;
  const Op* rejoin = nullptr;
  /// A later place where they may meet instead, if some op in between could tell.
  const Op* lateRejoin = nullptr;
  /// Lowering added it to prepare or finish the instruction; it is no step of its own.
  bool auxiliary = false;
  /// Its result was computed beforehand, and Op::handler only skips it.
  bool hoisted = false;
  /// Whether any instruction reads a register that it writes.
  bool resultRead = false;
  /// From here, lanes reach the end of the function through unconditional branches alone.
  bool leadsToReturn = false;
  /// From here, lanes reach an `exit` through unconditional branches alone.
  bool leadsToExit = false;
};

/// An instruction, ready to run. The next one in the function follows it in memory.
struct Op {
  Handler handler = nullptr;
  /// The first of OpDetail's slots, at hand.
  std::array<Slot, 2> dst;
  std::array<Slot, 4> src;
  Slot guard; ///< Only if `guarded`.
  bool guarded = false;
  Flow flow = Flow::Opaque;
  /// All slots are in `dst` and `src`.
  bool compact = true;
  std::uint8_t steps = 1; ///< 0 for an auxiliary op.
  /// The sum of `steps` over the ops before it in the routine.
  std::uint32_t stepsBefore = 0;
  /// Numbers the kernel's memory instructions, each of which remembers the region that it last touched.
  std::uint32_t site = 0;
  /// For an op in a basic block (see lower/passes/basic_blocks.h): its handler there, the first op beyond the basic
  /// block, and the next op that has anything left to do.
  Handler inBasicBlock = nullptr;
  const Op* basicBlockEnd = nullptr;
  const Op* onward = nullptr;
  /// Where native code begins, in a routine that tracks definedness: its entry for a tainted frame. It returns the op
  /// after those that it did, or null, having done nothing, if it would read an undefined value.
  Handler nativeIfDefined = nullptr;
  std::uint64_t flags = 0;
  std::int64_t offset = 0;    ///< The first of OpDetail::offsets.
  const Op* target = nullptr; ///< The first of OpDetail::targets, or the second op of a superinstruction.
  const OpDetail* detail = nullptr;

  /// Takes `dst` and `src` from the detail.
  void refreshSlots() {
    compact = destinations().size() <= dst.size() && sources().size() <= src.size();
    std::copy_n(destinations().begin(), std::min(destinations().size(), dst.size()), dst.begin());
    std::copy_n(sources().begin(), std::min(sources().size(), src.size()), src.begin());
  }

  const Op* next() const { return this + 1; }
  const ir::Instruction& instruction() const { return *detail->instruction; }
  std::span<const Slot> destinations() const { return detail->destinations; }
  std::span<const Slot> sources() const { return detail->sources; }
  template <class T>
  const T& data() const {
    return *static_cast<const T*>(detail->semantics.data.get());
  }
};

/// A small struct as Semantics::flags, and back.
template <class T>
std::uint64_t packFlags(const T& value) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t) && std::is_trivially_copyable_v<T>);
  std::uint64_t flags = 0;
  std::memcpy(&flags, &value, sizeof(T));
  return flags;
}
template <class T>
T unpackFlags(std::uint64_t flags) {
  T value;
  std::memcpy(static_cast<void*>(&value), &flags, sizeof(T));
  return value;
}

} // namespace ptxi::machine
