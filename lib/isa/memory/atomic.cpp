// atom and red. The lanes of a warp take their turns in ascending order, unless the schedule chooses another.
#include "isa/memory/memory_order.h"
#include "isa/memory/team_atomic.h"
#include "isa/table/families.h"
#include "isa/table/wide.h"
#include "machine/memory/quick_access.h"
#include "numeric/host_float.h"

#if defined(__x86_64__)
#include "machine/memory/quick_access_avx2.h"
#include "machine/memory/spread.h"
#endif

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <mutex>
#include <numeric>

namespace ptxi::isa {
namespace {

using machine::Undefined;

/// Host threads take turns at a region of global memory, a warp at a time.
std::unique_lock<std::mutex> lockIfConcurrent(const Warp& warp, const machine::Region& region) {
  static std::array<std::mutex, 64> locks;
  if (!warp.grid->concurrent || region.space != ir::Space::Global)
    return {};
  return std::unique_lock(locks[region.id % locks.size()]);
}

/// One lane's turn at an atomic operation.
class AtomicTurn {
public:
  AtomicTurn(Warp& warp, const Op& op, const machine::Footprint& footprint, unsigned lane)
      : warp_(warp), op_(op), shape_(op.data<AtomicShape>()), footprint_(footprint), lane_(lane) {}

  /// Returns whether memory changed.
  bool take() {
    const bool compares = shape_.reduction.op == Reduction::Operator::CompareAndSwap;
    std::array<Cell, 8> old;
    std::array<Cell, 8> next;
    bool equal = true;
    for (unsigned i = 0; i < shape_.elements; ++i) {
      old[i] = inMemory(i);
      const Cell value = operand(i);
      equal &= old[i].value == value.value;
      next[i] = compares ? operand(shape_.elements + i) : combined(old[i], value);
      if (compares && (old[i].undefined || value.undefined))
        next[i].undefined = {~std::uint64_t{0}, (value.undefined ? value : old[i]).undefined.origin};
    }
    bool changed = false;
    for (unsigned i = 0; i < shape_.elements; ++i) {
      if (compares && !equal)
        next[i].value = old[i].value;
      changed |= next[i].value != old[i].value;
      commit(i, old[i], next[i]);
    }
    return changed;
  }

  /// What was undefined in a value for global memory.
  const Undefined& misuse() const { return misuse_; }

private:
  struct Cell {
    std::uint64_t value = 0;
    Undefined undefined;
  };

  Cell inMemory(unsigned i) const {
    Cell cell{0, undefinedAt(warp_, op_, footprint_, lane_, i * shape_.elementBytes, shape_.elementBytes)};
    std::memcpy(&cell.value, footprint_.bytesOf(lane_) + i * shape_.elementBytes, shape_.elementBytes);
    return cell;
  }

  Cell operand(unsigned i) const {
    const Slot& slot = op_.sources()[1 + i];
    return {warp_.read(slot, lane_) & machine::lowBits(8 * shape_.elementBytes),
            undefinedIn(*warp_.frame, slot, lane_, &op_)};
  }

  Cell combined(const Cell& old, const Cell& value) const {
    using enum Reduction::Operator;
    const Reduction::Operator op = shape_.reduction.op;
    Cell result{reduce(shape_.reduction, old.value, value.value, isGlobal()), value.undefined};
    if (op == Exchange || (!old.undefined && !value.undefined))
      return result;
    result.undefined = {~std::uint64_t{0}, (value.undefined ? value : old).undefined.origin};
    if (op == And || op == Or || op == Xor) {
      // A defined 0 settles a bit of an AND, and a defined 1 that of an OR.
      const auto settled = [&](const Cell& cell) {
        return op == Xor ? 0 : (op == And ? ~cell.value : cell.value) & ~cell.undefined.bits;
      };
      result.undefined.bits = (old.undefined.bits | value.undefined.bits) & ~settled(old) & ~settled(value);
    }
    return result;
  }

  void commit(unsigned i, const Cell& old, const Cell& next) {
    const std::size_t offset = footprint_.offsets[lane_] + i * shape_.elementBytes;
    std::memcpy(footprint_.bytes + offset, &next.value, shape_.elementBytes);
    if (next.undefined && isGlobal())
      misuse_ = next.undefined;
    else if (next.undefined)
      warp_.block->storedOrigins[footprint_.bytes + offset] = next.undefined.origin;
    if (footprint_.defined != nullptr) {
      const std::uint64_t definedBits = ~next.undefined.bits;
      std::memcpy(footprint_.defined + offset, &definedBits, shape_.elementBytes);
    }
    if (shape_.returnsOld) {
      warp_.write(op_.destinations()[i], lane_, old.value);
      setUndefined(*warp_.frame, op_.destinations()[i], lane_, old.undefined);
    }
  }

  bool isGlobal() const { return footprint_.region->space == ir::Space::Global; }

  Warp& warp_;
  const Op& op_;
  const AtomicShape& shape_;
  const machine::Footprint& footprint_;
  unsigned lane_;
  Undefined misuse_;
};

void finishAtomic(Warp& warp, const Op& op, const machine::Footprint& footprint, bool changed) {
  // One that changes nothing is how a loop waits for a lock.
  if (changed) {
    noteWritten(warp, *footprint.region);
    warp.block->tickets += op.detail->resultRead && footprint.region->block == nullptr ? 1 : 0;
  } else if (op.detail->resultRead) {
    warp.notePoll(footprint.address(lowestLane(footprint.lanes)) * 31 +
                  *footprint.bytesOf(lowestLane(footprint.lanes)));
  }
  announce(warp, op, machine::unpackFlags<machine::Access>(op.flags), footprint);
}

/// Under a schedule that interleaves events: tells the observers what is coming, and returns the lane that goes first.
unsigned prepareInterleavedAtomic(Warp& warp, const Op& op, const machine::Footprint& footprint) {
  warp.grid->notify(&machine::Observer::beforeUpdate, warp, op, machine::unpackFlags<machine::Access>(op.flags),
                    footprint);
  if (!op.detail->resultRead && op.detail->semantics.updateClass != 0)
    return 0;
  llvm::SmallVector<unsigned, kWarpSize> contenders;
  for (const unsigned lane : Lanes(footprint.lanes)) {
    bool meetsAnother = false;
    for (const unsigned other : Lanes(footprint.lanes & ~laneBit(lane)))
      meetsAnother |= footprint.offsets[other] == footprint.offsets[lane];
    if (meetsAnother)
      contenders.push_back(lane);
  }
  if (contenders.empty())
    return 0;
  return contenders[warp.worker->chooser->choose(
      {.freedom = machine::Freedom::FirstLane, .options = contenders.size(), .warp = &warp, .op = &op})];
}

[[gnu::noinline]] const Op* atomicGenerally(Warp& warp, const Op& op, LaneMask lanes) {
  const auto access = machine::unpackFlags<machine::Access>(op.flags);
  const auto addresses = addressesOf(warp, {&op, warp, lanes}, op.src[0], op.offset, access.space);
  const LaneMask missed =
      forEachFootprint(warp, op, access, addresses, lanes, [&](const machine::Footprint& footprint) {
        const auto lock = lockIfConcurrent(warp, *footprint.region);
        bool changed = false;
        LaneMask misusers = 0;
        machine::Origin origin;
        const unsigned first = warp.interleaved ? prepareInterleavedAtomic(warp, op, footprint) : 0;
        for (const unsigned distance : Lanes(std::rotr(footprint.lanes, static_cast<int>(first)))) {
          const unsigned lane = (first + distance) % kWarpSize;
          AtomicTurn turn(warp, op, footprint, lane);
          changed |= turn.take();
          if (turn.misuse() && misusers == 0)
            origin = turn.misuse().origin;
          misusers |= turn.misuse() ? laneBit(lane) : 0;
        }
        if (misusers != 0)
          reportUse(warp, op, misusers, origin, "in an atomic operation on global memory");
        finishAtomic(warp, op, footprint, changed);
      });
  for (const Slot& slot : op.destinations()) {
    warp.fill(slot, missed, 0);
    markDefined(*warp.frame, slot, missed);
  }
  return op.next();
}

// What a quick atomic does to a word. All but the last can run on all lanes at once.

template <class Word>
struct IntegerSum {
  IntegerSum(Reduction /*reduction*/, bool /*global*/) {}
  Word operator()(Word old, Word value, Word /*replacement*/) const { return old + value; }
};

template <class Word>
struct IntegerExtremum {
  /// With these bits inverted, it is the minimum of unsigned numbers.
  Word inverted;

  IntegerExtremum(Reduction reduction, bool /*global*/)
      : inverted((ir::isSigned(reduction.type) ? ~(~Word{0} >> 1) : 0) ^
                 (reduction.op == Reduction::Operator::Max ? ~Word{0} : 0)) {}
  Word operator()(Word old, Word value, Word /*replacement*/) const {
    return std::min<Word>(old ^ inverted, value ^ inverted) ^ inverted;
  }
};

template <class Word>
struct FloatSum {
  bool global;

  FloatSum(Reduction /*reduction*/, bool global) : global(global) {}
  Word operator()(Word old, Word value, Word /*replacement*/) const {
    using numeric::host::add, numeric::host::flush;
    using Float = std::conditional_t<sizeof(Word) == 4, float, double>;
    const auto a = std::bit_cast<Float>(old);
    const auto b = std::bit_cast<Float>(value);
    // See `reduce` for how global memory differs.
    if constexpr (sizeof(Word) == 4)
      return std::bit_cast<Word>(global ? flush(add(flush(a), flush(b))) : add(a, b));
    else
      return global && std::isunordered(a, b) ? (std::isnan(b) ? value : old) : std::bit_cast<Word>(add(a, b));
  }
};

template <class Word>
struct Swap {
  Swap(Reduction /*reduction*/, bool /*global*/) {}
  Word operator()(Word old, Word value, Word replacement) const { return old == value ? replacement : old; }
};

template <class Word>
struct AnyUpdate {
  Reduction reduction;
  bool global;

  Word operator()(Word old, Word value, Word /*replacement*/) const { return reduce(reduction, old, value, global); }
};

/// One word a lane, all of it defined.
template <class Word, template <class> class Update, auto FindFootprint = machine::quickFootprint>
const Op* atomicQuickly(Warp& warp, const Op& op, LaneMask lanes) {
  machine::Footprint footprint;
  const Slot& last = op.src[std::is_same_v<Update<Word>, Swap<Word>> ? 2 : 1];
  if (((undefinedLanes(*warp.frame, op.src[1]) | undefinedLanes(*warp.frame, last)) & lanes) != 0 || warp.interleaved ||
      !FindFootprint(warp, op, lanes, footprint))
    return atomicGenerally(warp, op, lanes);
  auto lock = lockIfConcurrent(warp, *footprint.region);
  if (!machine::allDefined<sizeof(Word)>(footprint)) {
    lock = {};
    return atomicGenerally(warp, op, lanes);
  }
  const auto& shape = op.data<AtomicShape>();
  const Update<Word> updated{shape.reduction, footprint.region->space == ir::Space::Global};
  const Word* values = warp.row<Word>(op.src[1]);
  const Word* replacements = warp.row<Word>(last);
  Word* results = shape.returnsOld ? warp.row<Word>(op.dst[0]) : reinterpret_cast<Word*>(warp.spares.data());
  std::uint8_t* const bytes = footprint.bytes;
  Word changes = 0;
  const auto update = [&](std::uint8_t* place, unsigned lane) {
    const auto old = machine::loadValue<Word>(place);
    const Word next = updated(old, values[lane], replacements[lane]);
    machine::storeValue(place, next);
    return std::pair(old, next);
  };
  const auto exchange = [&](std::uint8_t* place, unsigned lane) {
    const auto [old, next] = update(place, lane);
    changes |= old ^ next;
    results[lane] = old;
  };
  if (isDense(footprint)) {
    std::uint8_t* const first = bytes + footprint.offsets[0];
    machine::prefetchAhead(first, kWarpSize * sizeof(Word));
    PTXI_INDEPENDENT_LANES
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      exchange(first + std::size_t{lane} * sizeof(Word), lane);
  } else if (std::is_same_v<Update<Word>, IntegerSum<Word>> && lanes == kAllLanes && !op.detail->resultRead &&
             !warp.stepped) {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      update(bytes + footprint.offsets[lane], lane);
    changes = std::accumulate(values, values + kWarpSize, Word{0}, std::bit_or());
  } else {
    for (const unsigned lane : Lanes(lanes))
      exchange(bytes + footprint.offsets[lane], lane);
  }
  markDefined(*warp.frame, op.dst[0], lanes);
  finishAtomic(warp, op, footprint, changes != 0);
  return op.next();
}

template <class Word, template <class> class Update>
Handler tunedAtomic() {
#if defined(__x86_64__)
  constexpr Handler kWide = atomicQuickly<Word, Update, machine::quickFootprintWithAvx512<sizeof(Word)>>;
  constexpr Handler kWithAvx2 = atomicQuickly<Word, Update, machine::quickFootprintWithAvx2<sizeof(Word)>>;
  return tunedWide<atomicQuickly<Word, Update>, kWithAvx2, kWide>();
#else
  return atomicQuickly<Word, Update>;
#endif
}

template <class Word>
Handler atomicHandlerFor(Reduction reduction) {
  using enum Reduction::Operator;
  const bool integer = !ir::isFloat(reduction.type);
  if (reduction.op == Add && integer)
    return tunedAtomic<Word, IntegerSum>();
  const bool flushedSingle = reduction.type == ir::Type::F32 && !reduction.keepsSubnormals;
  if (reduction.op == Add && (flushedSingle || reduction.type == ir::Type::F64))
    return tunedAtomic<Word, FloatSum>();
  if ((reduction.op == Min || reduction.op == Max) && integer)
    return tunedAtomic<Word, IntegerExtremum>();
  return reduction.op == CompareAndSwap ? atomicQuickly<Word, Swap> : atomicQuickly<Word, AnyUpdate>;
}

Handler atomicHandler(const AtomicShape& shape) {
  if (shape.elements != 1 || shape.elementBytes < 4)
    return atomicGenerally;
  return shape.elementBytes == 8 ? atomicHandlerFor<std::uint64_t>(shape.reduction)
                                 : atomicHandlerFor<std::uint32_t>(shape.reduction);
}

/// See Semantics::updateClass. It is 0 for an update that does not commute even with others like it.
std::uint64_t updateClassOf(const Instruction& instruction, Reduction reduction) {
  using enum Reduction::Operator;
  if (ir::isFloat(reduction.type))
    return 0;
  const auto classWith = [&](std::uint64_t detail) {
    return (detail << 8 | static_cast<std::uint8_t>(reduction.op)) + 1;
  };
  switch (reduction.op) {
  case And:
  case Or:
  case Xor: return classWith(0); // Each bit is updated by itself, so the width does not matter.
  case Add: return classWith(ir::bitsOf(reduction.type));
  case Min:
  case Max: return classWith(static_cast<std::uint64_t>(reduction.type));
  case Increment:
  case Decrement: {
    const ir::Operand& bound = instruction.operands[instruction.opcode() == "atom" ? 2 : 1];
    return bound.is(ir::Operand::Kind::Immediate) ? classWith(static_cast<std::uint32_t>(bound.value)) : 0;
  }
  default: return 0;
  }
}

Semantics selectAtomic(const Instruction& instruction) {
  const machine::Access access{.size = ir::bytesOf(instruction.type()) * instruction.vectorLength(),
                               .kind = machine::AccessKind::Atomic,
                               .space = instruction.space(),
                               .order = orderOf(instruction, machine::Order::Relaxed),
                               .scope = scopeOf(instruction)};
  const unsigned elementBytes = std::min(ir::bytesOf(instruction.type()), 8U);
  AtomicShape shape{reductionOf(instruction), elementBytes, access.size / elementBytes, instruction.opcode() == "atom"};
  shape.direct = atomicHandler(shape);
  const bool mayBeGlobal = !machine::hasShortAddresses(access.space);
  const std::uint64_t updateClass = updateClassOf(instruction, shape.reduction);
  return {.handler = mayBeGlobal ? atomicInAnyTeam : shape.direct,
          .flags = machine::packFlags(access),
          .flow = Flow::Custom,
          .ordersBlocks = mayBeGlobal && updateClass == 0,
          .ordersBlocksIfRead = mayBeGlobal,
          .updateClass = updateClass,
          .data = std::make_shared<AtomicShape>(shape)};
}

std::string checkAtomic(const Instruction& instruction) {
  if (ir::bitsOf(instruction.type()) * instruction.vectorLength() > 128)
    return "a vector has at most 128 bits";
  return checkCacheHints(instruction, instruction.operands.size() - (instruction.has("cas") ? 0 : 1));
}

constexpr Effects kExchanges = {ValueFlow::Loaded, {Role::Value, updates(Role::Data), Role::Sent}};
constexpr Effects kReduces = {.operands = {updates(Role::Data), Role::Sent}};

#define PTXI_SCOPE "?cta@50/60|cluster@78/90|gpu@50/60|sys@50/60 "
#define PTXI_ATOM "atom ?relaxed@60/70|acquire@60/70|release@60/70|acq_rel@60/70 " PTXI_SCOPE
#define PTXI_RED "red ?relaxed@60/70|release@60/70 " PTXI_SCOPE
#define PTXI_SPACE "?global|shared|shared::cta@78/30|shared::cluster@78/90 "
#define PTXI_RELEASE "red.async ?mmio .release .gpu|sys ?global "
#define PTXI_HINT "?L2::cache_hint@74/80 "
#define PTXI_ATOM_AND_RED(modifiers, vector, gate)                                                                     \
  {PTXI_ATOM modifiers, "d_" vector ", [a], b" vector ", cache:b64?", gate, kExchanges, selectAtomic, checkAtomic},    \
      Form {                                                                                                           \
    PTXI_RED modifiers, "[a], b" vector ", cache:b64?", gate, kReduces, selectAtomic, checkAtomic                      \
  }

} // namespace

std::span<const Form> atomicForms() {
  static constexpr Form kForms[] = {
      PTXI_ATOM_AND_RED(PTXI_SPACE ".add " PTXI_HINT ".u32|s32|u64|f32@20/20|f64@50/60", "", since(12, 11)),
      PTXI_ATOM_AND_RED(PTXI_SPACE ".min|max " PTXI_HINT ".u32|s32|u64@31/32|s64@31/32", "", since(12, 11)),
      PTXI_ATOM_AND_RED(PTXI_SPACE ".inc|dec " PTXI_HINT ".u32", "", since(12, 11)),
      PTXI_ATOM_AND_RED(PTXI_SPACE ".and|or|xor " PTXI_HINT ".b32|b64@31/32", "", since(12, 11)),
      PTXI_ATOM_AND_RED(PTXI_SPACE ".add .noftz " PTXI_HINT ".f16@63/70|f16x2|bf16@78/90|bf16x2@78/90|f32@94/90", "",
                        since(62, 60)),
      PTXI_ATOM_AND_RED("?global .add ?noftz@94/90 " PTXI_HINT ".v2|v4 .f32", "{v}", since(81, 90)),
      PTXI_ATOM_AND_RED("?global .add|min|max .noftz " PTXI_HINT ".v2|v4|v8 .f16|bf16|f16x2|bf16x2", "{v}",
                        since(81, 90)),
      // Nothing can wait for these reductions, so they may as well be done at once.
      {PTXI_RELEASE ".add .u32|s32|u64|s64", "[a], b", since(87, 100), kReduces, selectAtomic},
      {PTXI_RELEASE ".min|max .u32|s32", "[a], b", since(87, 100), kReduces, selectAtomic},
      {PTXI_RELEASE ".inc|dec .u32", "[a], b", since(87, 100), kReduces, selectAtomic},
      {PTXI_RELEASE ".and|or|xor .b32", "[a], b", since(87, 100), kReduces, selectAtomic},
      {PTXI_ATOM PTXI_SPACE ".exch " PTXI_HINT ".b32|b64|b128@83/90", "d_, [a], b, cache:b64?", since(11, 11),
       kExchanges, selectAtomic, checkAtomic},
      {PTXI_ATOM PTXI_SPACE ".cas .b16@63/70|b32|b64|b128@83/90", "d_, [a], b, c", since(11, 11),
       kExchanges.with(3, Role::Sent), selectAtomic, checkAtomic},
  };
  return kForms;
}

#undef PTXI_SCOPE
#undef PTXI_ATOM
#undef PTXI_RED
#undef PTXI_SPACE
#undef PTXI_RELEASE
#undef PTXI_HINT
#undef PTXI_ATOM_AND_RED

} // namespace ptxi::isa
