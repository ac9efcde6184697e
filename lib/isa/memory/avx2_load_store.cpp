#include "isa/memory/avx2_load_store.h"

#if defined(__x86_64__)

#include "isa/memory/access_shape.h"
#include "isa/memory/avx2_rows.h"
#include "machine/memory/quick_access_avx2.h"

namespace ptxi::isa {
namespace avx2_access {
namespace {

using machine::Access;
using machine::Footprint;
using machine::Quarters;

template <unsigned Bytes>
PTXI_AVX2 bool areAllSet(const Quarters& quarters, const std::uint8_t* defined) {
  if constexpr (Bytes >= sizeof(__m256i)) {
    __m256i bits = _mm256_set1_epi32(-1);
    for (const std::uint32_t offset : quarters.offsets)
      for (std::size_t i = 0; i < Bytes / sizeof(__m256i); ++i)
        bits &= _mm256_loadu_si256(reinterpret_cast<const __m256i*>(defined + offset) + i);
    return _mm256_testc_si256(bits, _mm256_set1_epi32(-1)) != 0;
  } else {
    constexpr std::size_t kStep = std::min(Bytes, 8U);
    std::uint64_t bits = ~std::uint64_t{0};
    for (const std::uint32_t offset : quarters.offsets)
      for (std::size_t i = 0; i < Bytes; i += kStep) {
        std::uint64_t word = ~std::uint64_t{0};
        std::memcpy(&word, defined + offset + i, kStep);
        bits &= word;
      }
    return ~bits == 0;
  }
}

/// Where each thread has a small record of its own, the next warps will most likely read those that follow.
void prefetchNextRecords(const Footprint& footprint) {
  constexpr std::uint32_t kLargestRecord = 64;
  const std::uint32_t stride = footprint.offsets[1] - footprint.offsets[0];
  if (stride - 1 < kLargestRecord &&
      footprint.offsets[kWarpSize - 1] - footprint.offsets[0] == (kWarpSize - 1) * stride)
    machine::prefetchAhead(footprint.bytesOf(0), std::size_t{kWarpSize} * stride);
}

template <unsigned Size>
PTXI_AVX2 bool areDefined(const Footprint& footprint) {
  if (footprint.defined == nullptr || footprint.uniform)
    return machine::allDefined<Size>(footprint);
  const __m256i all = _mm256_set1_epi32(static_cast<int>(machine::lowBits(8 * Size)));
  __m256i missing = _mm256_setzero_si256();
  for (std::size_t i = 0; i < machine::kQuarterCount; ++i)
    for (const __m256i bits :
         avx2::gather<std::uint32_t, Size>(footprint.defined, &footprint.offsets[i * machine::kQuarterLanes]).at)
      missing |= ~bits & avx2::selectorOf<std::uint32_t>(footprint.lanes, i);
  return _mm256_testz_si256(missing, all) != 0;
}

// A way to move has `inQuarters` and `at`, each of which returns false if it has done nothing.

template <class Element, unsigned Count, bool Instrumented>
struct Load {
  static constexpr unsigned kSize = Count * sizeof(Element);
  static constexpr bool kInstrumented = Instrumented;
  static constexpr bool kLoads = true;

  static const Slot* slotsOf(const Op& op) { return Count <= op.dst.size() ? op.dst.data() : op.destinations().data(); }

  static void finish(Warp& warp, const Op& op, const Footprint& footprint) {
    for (unsigned i = 0; i < Count; ++i)
      markDefined(*warp.frame, slotsOf(op)[i], footprint.lanes);
    announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
  }

  PTXI_AVX2 static bool inQuarters(Warp& warp, const Op& op, const Quarters& quarters) {
    std::uint8_t* defined = Instrumented ? definednessIn(warp, *quarters.region) : nullptr;
    if (defined != nullptr && !(quarters.repeated ? areAllSet<kSize>(quarters, defined)
                                                  : areAllSet<machine::kQuarterLanes * kSize>(quarters, defined)))
      return false;
    Avx2Rows<Element, Count>(warp, slotsOf(op)).load(quarters);
    if constexpr (Instrumented) {
      Footprint footprint;
      machine::describeQuarters<kSize>(quarters, defined, footprint);
      finish(warp, op, footprint);
    }
    return true;
  }

  PTXI_AVX2 static bool at(Warp& warp, const Op& op, const Footprint& footprint) {
    if (Instrumented && !areDefined<kSize>(footprint))
      return false;
    if (footprint.lanes == kAllLanes && !footprint.uniform && footprint.region->space == ir::Space::Global)
      prefetchNextRecords(footprint);
    Avx2Rows<Element, Count>(warp, slotsOf(op)).load(footprint);
    if constexpr (Instrumented)
      finish(warp, op, footprint);
    return true;
  }
};

template <class Element, unsigned Count, bool Instrumented>
struct Store {
  static constexpr unsigned kSize = Count * sizeof(Element);
  static constexpr bool kInstrumented = Instrumented;
  static constexpr bool kLoads = false;

  static const Slot* slotsOf(const Op& op) { return (Count < op.src.size() ? op.src.data() : op.sources().data()) + 1; }

  static bool storesUndefined(const Warp& warp, const Op& op, LaneMask lanes) {
    LaneMask undefined = 0;
    for (unsigned i = 0; Instrumented && i < Count; ++i)
      undefined |= undefinedLanes(*warp.frame, slotsOf(op)[i]);
    return (undefined & lanes) != 0;
  }

  static void prepare(Warp& warp, const Op& op, const Footprint& footprint) {
    announceStore(warp, op, machine::unpackFlags<Access>(op.flags), footprint,
                  {warp, {slotsOf(op), Count}, sizeof(Element)});
  }

  PTXI_AVX2 static bool inQuarters(Warp& warp, const Op& op, const Quarters& quarters) {
    if (quarters.repeated || storesUndefined(warp, op, kAllLanes))
      return false;
    std::uint8_t* defined = Instrumented ? definednessIn(warp, *quarters.region) : nullptr;
    Footprint footprint;
    if constexpr (Instrumented) {
      machine::describeQuarters<kSize>(quarters, defined, footprint);
      prepare(warp, op, footprint);
    }
    Avx2Rows<Element, Count>(warp, slotsOf(op)).store(quarters);
    for (unsigned i = 0; defined != nullptr && i < machine::kQuarterCount; ++i)
      std::memset(defined + quarters.offsets[i], 0xff, machine::kQuarterLanes * kSize);
    noteWritten(warp, *quarters.region);
    if constexpr (Instrumented)
      announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
    return true;
  }

  PTXI_AVX2 static bool at(Warp& warp, const Op& op, const Footprint& footprint) {
    if (storesUndefined(warp, op, footprint.lanes))
      return false;
    if constexpr (Instrumented)
      prepare(warp, op, footprint);
    Avx2Rows<Element, Count>(warp, slotsOf(op)).store(footprint);
    noteWritten(warp, *footprint.region);
    if constexpr (Instrumented) {
      machine::defineAll<kSize>(footprint);
      announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
    }
    return true;
  }
};

template <class Move>
[[gnu::noinline]] PTXI_AVX2 const Op* anyhow(Warp& warp, const Op& op, LaneMask lanes) {
  Footprint footprint;
  return machine::quickFootprintWithAvx2<Move::kSize, Move::kInstrumented, Move::kInstrumented>(warp, op, lanes,
                                                                                                footprint) &&
                 Move::at(warp, op, footprint)
             ? op.next()
             : unrefined(warp, op, lanes);
}

/// For a whole warp whose addresses are defined.
template <class Move, class Pointer>
[[gnu::noinline]] PTXI_AVX2 const Op* scattered(Warp& warp, const Op& op, LaneMask /*lanes*/ = kAllLanes) {
  Footprint footprint;
  return machine::footprintOfWholeWarp<Move::kSize, Pointer, Move::kInstrumented>(warp, op, footprint) &&
                 Move::at(warp, op, footprint)
             ? op.next()
             : anyhow<Move>(warp, op, kAllLanes);
}

/// Looks for quarters in a row of `Pointer`.
template <class Move, class Pointer>
PTXI_AVX2 const Op* access(Warp& warp, const Op& op, LaneMask lanes) {
  if (lanes != kAllLanes || (Move::kInstrumented && undefinedLanes(*warp.frame, op.src[0]) != 0))
    return anyhow<Move>(warp, op, lanes);
  if constexpr (Move::kLoads) {
    if (Footprint footprint; machine::findBroadcast<Move::kSize, Pointer>(warp, op, footprint)) {
      footprint.defined = Move::kInstrumented ? definednessIn(warp, *footprint.region) : nullptr;
      return Move::at(warp, op, footprint) ? op.next() : unrefined(warp, op, lanes);
    }
  }
  Quarters quarters;
  // Only global memory is worth a prefetch, and its pointers are long.
  if (sizeof(Pointer) == sizeof(machine::Address) &&
      machine::findAdjacentQuarters<Move::kSize, Pointer>(warp, op, quarters))
    machine::prefetchAhead(quarters.region->bytes + quarters.offsets[0], kWarpSize * Move::kSize);
  else if (!machine::findQuarters<Move::kSize, Pointer>(warp, op, quarters))
    return scattered<Move, Pointer>(warp, op);
  return Move::inQuarters(warp, op, quarters) ? op.next() : anyhow<Move>(warp, op, lanes);
}

/// For shared addresses that depend on the thread alone.
template <class Move>
PTXI_AVX2 const Op* accessFixed(Warp& warp, const Op& op, LaneMask lanes) {
  const Quarters& quarters = warp.fixedQuarters[op.site];
  if (lanes == kAllLanes && quarters.region != nullptr && Move::inQuarters(warp, op, quarters))
    return op.next();
  return lanes == kAllLanes ? learnQuarters<Move::kSize, scattered<Move, std::uint32_t>>(warp, op, lanes)
                            : anyhow<Move>(warp, op, lanes);
}

template <class Move>
Handler handlerFor(const Op& op, ir::Space space) {
  if (space == ir::Space::Local || space == ir::Space::Param)
    return anyhow<Move>;
  if (op.src[0].kind == machine::RowKind::DoubleWord)
    return access<Move, std::uint64_t>;
  if (space == ir::Space::Shared && op.src[0].bank == machine::Bank::Thread)
    return accessFixed<Move>;
  return machine::hasShortAddresses(space) ? access<Move, std::uint32_t> : op.handler;
}

template <class Element, unsigned Count, bool Instrumented>
Handler handlerFor(const Op& op) {
  const auto access = machine::unpackFlags<Access>(op.flags);
  return access.kind == machine::AccessKind::Load
             ? handlerFor<Load<Element, Count, Instrumented>>(op, access.space)
             : handlerFor<Store<std::make_unsigned_t<Element>, Count, Instrumented>>(op, access.space);
}

} // namespace
} // namespace avx2_access

Handler avx2AccessHandler(const Op& op, bool instrumented) {
  if (!useAvx2())
    return nullptr;
  return byShape(op.instruction(), nullptr, [&]<class Element, class Count>(Element, Count) {
    return instrumented ? avx2_access::handlerFor<Element, Count::value, true>(op)
                        : avx2_access::handlerFor<Element, Count::value, false>(op);
  });
}

} // namespace ptxi::isa

#else

ptxi::machine::Handler ptxi::isa::avx2AccessHandler(const machine::Op& /*op*/, bool /*instrumented*/) {
  return nullptr;
}

#endif
