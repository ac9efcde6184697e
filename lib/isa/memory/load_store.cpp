#include "isa/memory/load_store.h"

#include "isa/memory/access_shape.h"
#include "isa/memory/avx2_load_store.h"
#include "isa/memory/whole_variable.h"
#include "isa/memory/wide_load_store.h"
#include "isa/table/lanewise.h"
#include "machine/memory/quarters.h"

namespace ptxi::isa {
namespace {

using machine::Access;
using machine::Footprint;
using machine::Quarters;

// Any access.

unsigned elementBytesOf(const Op& op) { return std::min(ir::bytesOf(op.instruction().type()), 8U); }

[[gnu::noinline]] const Op* loadGenerally(Warp& warp, const Op& op, LaneMask lanes) {
  const auto access = machine::unpackFlags<Access>(op.flags);
  const machine::Party party{&op, warp, lanes};
  loadSlots(warp, party, access, addressesOf(warp, party, op.src[0], op.offset, access.space), op.destinations(),
            elementBytesOf(op), ir::isSigned(op.instruction().type()) && elementBytesOf(op) < 4);
  return op.next();
}

[[gnu::noinline]] const Op* storeGenerally(Warp& warp, const Op& op, LaneMask lanes) {
  const auto access = machine::unpackFlags<Access>(op.flags);
  const machine::Party party{&op, warp, lanes};
  storeSlots(warp, party, access, addressesOf(warp, party, op.src[0], op.offset, access.space),
             op.sources().subspan(1, access.size / elementBytesOf(op)), elementBytesOf(op));
  return op.next();
}

// `Count` elements a lane, all defined and in one region.

template <class Element, unsigned Count>
using Packed = std::array<Element, std::size_t{kWarpSize} * Count>;

template <class Element, unsigned Count>
using Unpacked = std::array<std::array<detail::WordOf<Element>, kWarpSize>, Count>;

/// The lanes' bytes end to end: in memory itself if they lie so, or else in `spare`.
template <class Element, unsigned Count>
const std::uint8_t* gather(const Footprint& footprint, Packed<Element, Count>& spare) {
  if (isDense(footprint))
    return footprint.bytesOf(0);
  const std::uint8_t* __restrict bytes = footprint.bytes;
  for (std::size_t lane = 0; lane < kWarpSize; ++lane)
    std::memcpy(&spare[lane * Count], bytes + footprint.offsets[lane], Count * sizeof(Element));
  return reinterpret_cast<const std::uint8_t*>(spare.data());
}

template <class Element, unsigned Count>
const Op* load(Warp& warp, const Op& op, LaneMask lanes) {
  using Word = detail::WordOf<Element>;
  Footprint footprint;
  if (!quickFootprint(warp, op, lanes, footprint) || !machine::allDefined<Count * sizeof(Element)>(footprint))
    return loadGenerally(warp, op, lanes);
  const auto element = [](const std::uint8_t* bytes, std::size_t index) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): s8 is sign-extended.
    return static_cast<Word>(machine::loadValue<Element>(bytes + index * sizeof(Element)));
  };
  alignas(32) Unpacked<Element, Count> values;
  if (footprint.uniform) {
    for (unsigned i = 0; i < Count; ++i)
      values[i].fill(element(footprint.bytesOf(0), i));
  } else {
    alignas(32) Packed<Element, Count> spare;
    const std::uint8_t* bytes = gather<Element, Count>(footprint, spare);
    for (std::size_t lane = 0; lane < kWarpSize; ++lane)
      for (unsigned i = 0; i < Count; ++i)
        values[i][lane] = element(bytes, lane * Count + i);
  }
  const Slot* slots = Count <= op.dst.size() ? op.dst.data() : op.destinations().data();
  for (unsigned i = 0; i < Count; ++i) {
    machine::assign(warp.row<Word>(slots[i]), values[i].data(), lanes);
    markDefined(*warp.frame, slots[i], lanes);
  }
  announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
  return op.next();
}

template <class Element, unsigned Count>
const Op* store(Warp& warp, const Op& op, LaneMask lanes) {
  using Word = detail::WordOf<Element>;
  constexpr unsigned kSize = Count * sizeof(Element);
  const std::span<const Slot> slots((Count < op.src.size() ? op.src.data() : op.sources().data()) + 1, Count);
  LaneMask undefined = 0;
  std::array<const Word*, Count> rows;
  for (unsigned i = 0; i < Count; ++i) {
    undefined |= undefinedLanes(*warp.frame, slots[i]);
    rows[i] = warp.row<Word>(slots[i]);
  }
  Footprint footprint;
  if ((undefined & lanes) != 0 || !quickFootprint(warp, op, lanes, footprint))
    return storeGenerally(warp, op, lanes);
  const auto access = machine::unpackFlags<Access>(op.flags);
  announceStore(warp, op, access, footprint, {warp, slots, sizeof(Element)});
  const auto put = [&](std::uint8_t* place, unsigned lane) {
    for (unsigned i = 0; i < Count; ++i)
      machine::storeValue<Element>(place + i * sizeof(Element), rows[i][lane]);
  };
  std::uint8_t* const bytes = footprint.bytes;
  if (isDense(footprint)) {
    std::uint8_t* const first = bytes + footprint.offsets[0];
    PTXI_INDEPENDENT_LANES
    for (std::size_t lane = 0; lane < kWarpSize; ++lane)
      put(first + lane * kSize, lane);
  } else {
    machine::forEachStoringLane(lanes, [&](unsigned lane) { put(bytes + footprint.offsets[lane], lane); });
  }
  machine::defineAll<kSize>(footprint);
  noteWritten(warp, *footprint.region);
  announce(warp, op, access, footprint);
  return op.next();
}

// A scalar `Word` for each lane of the warp, in quarters. These serve hosts without AVX2.

template <class Word, bool Instrumented>
struct QuarterLoad {
  static bool move(Warp& warp, const Op& op, const Quarters& quarters) {
    std::uint8_t* defined = Instrumented ? definednessIn(warp, *quarters.region) : nullptr;
    if (defined != nullptr && !machine::allDefined<Word>(quarters, defined))
      return false;
    readQuarters(quarters, warp.row<Word>(op.dst[0]));
    if constexpr (Instrumented) {
      markDefined(*warp.frame, op.dst[0], kAllLanes);
      Footprint footprint;
      machine::describeQuarters<sizeof(Word)>(quarters, defined, footprint);
      announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
    }
    return true;
  }
};

template <class Word, bool Instrumented>
struct QuarterStore {
  static bool move(Warp& warp, const Op& op, const Quarters& quarters) {
    if (quarters.repeated || (Instrumented && undefinedLanes(*warp.frame, op.src[1]) != 0))
      return false;
    const auto access = machine::unpackFlags<Access>(op.flags);
    std::uint8_t* defined = Instrumented ? definednessIn(warp, *quarters.region) : nullptr;
    Footprint footprint;
    if constexpr (Instrumented) {
      machine::describeQuarters<sizeof(Word)>(quarters, defined, footprint);
      announceStore(warp, op, access, footprint, {warp, {&op.src[1], 1}, sizeof(Word)});
    }
    const Word* values = warp.row<Word>(op.src[1]);
    std::uint8_t* const bytes = quarters.region->bytes;
    for (unsigned quarter = machine::kQuarterCount; quarter-- > 0;) {
      machine::copyQuarter<Word>(bytes + quarters.offsets[quarter], values + quarter * machine::kQuarterLanes);
      if (defined != nullptr)
        std::memset(defined + quarters.offsets[quarter], 0xff, machine::kQuarterLanes * sizeof(Word));
    }
    noteWritten(warp, *quarters.region);
    if constexpr (Instrumented)
      announce(warp, op, access, footprint);
    return true;
  }
};

template <template <class, bool> class Move, class Word, class Pointer, bool Instrumented>
const Op* accessQuarters(Warp& warp, const Op& op, LaneMask lanes) {
  Quarters quarters;
  if (lanes != kAllLanes || (Instrumented && undefinedLanes(*warp.frame, op.src[0]) != 0) ||
      !machine::findQuarters<sizeof(Word), Pointer>(warp, op, quarters)) [[unlikely]]
    return unrefined(warp, op, lanes);
  machine::prefetchAhead(quarters.region->bytes + quarters.offsets[0], kWarpSize * sizeof(Word));
  return Move<Word, Instrumented>::move(warp, op, quarters) ? op.next() : unrefined(warp, op, lanes);
}

/// For shared addresses that depend on the thread alone.
template <template <class, bool> class Move, class Word, bool Instrumented>
const Op* accessFixedQuarters(Warp& warp, const Op& op, LaneMask lanes) {
  const Quarters& quarters = warp.fixedQuarters[op.site];
  if (lanes == kAllLanes && quarters.region != nullptr && Move<Word, Instrumented>::move(warp, op, quarters)) [[likely]]
    return op.next();
  return learnQuarters<sizeof(Word), unrefined>(warp, op, lanes);
}

template <template <class, bool> class Move, class Word, bool Instrumented>
Handler quartersHandler(const Op& op, ir::Space space) {
  if (op.src[0].kind == machine::RowKind::DoubleWord)
    return accessQuarters<Move, Word, std::uint64_t, Instrumented>;
  if (space == ir::Space::Shared && op.src[0].bank == machine::Bank::Thread)
    return accessFixedQuarters<Move, Word, Instrumented>;
  return machine::hasShortAddresses(space) ? accessQuarters<Move, Word, std::uint32_t, Instrumented> : op.handler;
}

template <template <class, bool> class Move>
Handler refineAccess(const Op& op, bool instrumented) {
  for (const auto find : {wholeVariableHandler, wideAccessHandler, avx2AccessHandler})
    if (const Handler handler = find(op, instrumented))
      return handler;
  const auto access = machine::unpackFlags<Access>(op.flags);
  const bool inFrame = access.space == ir::Space::Local || access.space == ir::Space::Param;
  if (inFrame || op.instruction().vectorLength() != 1)
    return op.handler;
  if (access.size == 4)
    return (instrumented ? quartersHandler<Move, std::uint32_t, true>
                         : quartersHandler<Move, std::uint32_t, false>)(op, access.space);
  if (access.size == 8)
    return (instrumented ? quartersHandler<Move, std::uint64_t, true>
                         : quartersHandler<Move, std::uint64_t, false>)(op, access.space);
  return op.handler;
}

} // namespace

Handler loadHandler(const Instruction& instruction) {
  return byShape(instruction, loadGenerally,
                 []<class Element, class Count>(Element, Count) { return tuned<load<Element, Count::value>>(); });
}

Handler storeHandler(const Instruction& instruction) {
  return byShape(instruction, storeGenerally, []<class Element, class Count>(Element, Count) {
    return tuned<store<std::make_unsigned_t<Element>, Count::value>>();
  });
}

Handler refineLoad(const Op& op, bool instrumented) { return refineAccess<QuarterLoad>(op, instrumented); }
Handler refineStore(const Op& op, bool instrumented) { return refineAccess<QuarterStore>(op, instrumented); }

} // namespace ptxi::isa
