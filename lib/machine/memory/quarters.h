#pragma once

#include "machine/memory/quick_access.h"

// The commonest case of all: the whole warp takes part, and in each quarter-warp of eight lanes the addresses are
// consecutive, or in each they are equal. That covers rows and columns of two-dimensional blocks as well as plain
// arrays. It is written with vector types, since compilers do not find these shapes by themselves.
namespace ptxi::machine {

namespace detail {

template <class Word>
struct Vectors {
  // NOLINTNEXTLINE(modernize-use-using): compilers drop an alias's attributes.
  typedef Word Type __attribute__((vector_size(32), aligned(sizeof(Word)), may_alias));
  static constexpr unsigned kWidth = 32 / sizeof(Word);
};

inline bool isZero(const Vectors<std::uint64_t>::Type& quads) {
#if defined(__clang__)
  const Vectors<std::uint64_t>::Type halves = quads | __builtin_shufflevector(quads, quads, 2, 3, 0, 1);
  return (halves | __builtin_shufflevector(halves, halves, 1, 0, 3, 2))[0] == 0;
#else
  using Quads = Vectors<std::uint64_t>::Type;
  const Quads halves = quads | __builtin_shuffle(quads, Quads{2, 3, 0, 1});
  return (halves | __builtin_shuffle(halves, Quads{1, 0, 3, 2}))[0] == 0;
#endif
}

/// Whether, in every `Length` lanes of the row, each address is `Stride` after the one before.
template <unsigned Stride, unsigned Length, class Pointer>
inline bool advancesBy(const Pointer* row) {
  using Vector = typename Vectors<Pointer>::Type;
  alignas(32) static constexpr auto kSteps = [] {
    std::array<Pointer, kWarpSize> steps{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      steps[lane] = lane % Length * Stride;
    return steps;
  }();
  Vector differences = {};
  for (unsigned lane = 0; lane < kWarpSize; lane += Vectors<Pointer>::kWidth) {
    const Vector expected = *reinterpret_cast<const Vector*>(&kSteps[lane]) + row[lane - lane % Length];
    differences |= *reinterpret_cast<const Vector*>(row + lane) ^ expected;
  }
  return isZero(reinterpret_cast<Vectors<std::uint64_t>::Type>(differences));
}

/// Whether the offsets, which reach `span` further, lie in a region of global or shared memory.
inline bool fit(std::uint64_t highest, std::uint64_t allBits, std::uint64_t span, const Region& region) {
  return allBits < std::uint64_t{1} << 31 && highest + span <= region.size && region.bytes != nullptr;
}

template <unsigned Size, bool Repeated, class Pointer>
inline bool findQuartersIn(const Pointer* row, Pointer offset, Pointer base, Quarters& quarters) {
  quarters.repeated = Repeated;
  Pointer highest = 0;
  Pointer allBits = 0;
  Pointer addressBits = 0;
  for (unsigned quarter = 0; quarter < kQuarterCount; ++quarter) {
    const Pointer address = row[quarter * kQuarterLanes] + offset;
    highest = std::max<Pointer>(highest, address - base);
    allBits |= address - base;
    addressBits |= address;
    quarters.offsets[quarter] = address - base;
  }
  constexpr unsigned kStride = Repeated ? 0 : Size;
  return addressBits % Size == 0 && fit(highest, allBits, Repeated ? Size : Size * kQuarterLanes, *quarters.region) &&
         advancesBy<kStride, kQuarterLanes>(row);
}

} // namespace detail

/// Locates the access of an op whose address is its first source, a row of `Pointer`. Returns false unless the access
/// has this shape and lies in the region that the op touched last.
template <unsigned Size, class Pointer>
inline bool findQuarters(const Warp& warp, const Op& op, Quarters& quarters) {
  const Site& site = warp.sites[op.site];
  const Pointer* row = warp.row<Pointer>(op.src[0]);
  quarters.region = site.region;
  const Pointer span = row[kQuarterLanes - 1] - row[0];
  return (span == 0 || span == (kQuarterLanes - 1) * Size) && site.region != nullptr && site.region->bytes != nullptr &&
         (span == 0 ? detail::findQuartersIn<Size, true, Pointer>(row, op.offset, site.base, quarters)
                    : detail::findQuartersIn<Size, false, Pointer>(row, op.offset, site.base, quarters));
}

/// A cheaper test than findQuarters, which accepts only quarters that lie end to end.
template <unsigned Size, class Pointer>
inline bool findAdjacentQuarters(const Warp& warp, const Op& op, Quarters& quarters) {
  const Site& site = warp.sites[op.site];
  const Pointer* row = warp.row<Pointer>(op.src[0]);
  if (row[kWarpSize - 1] - row[0] != (kWarpSize - 1) * Size || site.region == nullptr)
    return false;
  const Pointer address = row[0] + op.offset;
  const Pointer first = address - site.base;
  quarters.region = site.region;
  for (unsigned quarter = 0; quarter < kQuarterCount; ++quarter)
    quarters.offsets[quarter] = first + quarter * kQuarterLanes * Size;
  return address % Size == 0 && detail::fit(first, first, Size * kWarpSize, *site.region) &&
         detail::advancesBy<Size, kWarpSize>(row);
}

/// A cheaper test than findQuarters, which accepts only one address for all lanes. It gives their footprint, without
/// definedness.
template <unsigned Size, class Pointer>
inline bool findBroadcast(const Warp& warp, const Op& op, Footprint& footprint) {
  const Site& site = warp.sites[op.site];
  const Pointer* row = warp.row<Pointer>(op.src[0]);
  if (row[kWarpSize - 1] != row[0] || site.region == nullptr)
    return false;
  const Pointer address = row[0] + op.offset;
  const Pointer offset = address - site.base;
  if (address % Size != 0 || !detail::fit(offset, offset, Size, *site.region) || !detail::advancesBy<0, kWarpSize>(row))
    return false;
  footprint = {.lanes = kAllLanes,
               .uniform = true,
               .region = site.region,
               .bytes = site.region->bytes,
               .base = site.region->base};
  footprint.offsets.fill(offset);
  return true;
}

/// Copies one quarter in whole vectors. Left to itself, GCC would use halves, or single words.
template <class Word>
inline void copyQuarter(void* to, const void* from) {
  using Vector = typename detail::Vectors<Word>::Type;
  for (unsigned i = 0; i < kQuarterLanes * sizeof(Word) / sizeof(Vector); ++i)
    static_cast<Vector*>(to)[i] = static_cast<const Vector*>(from)[i];
}

template <class Word>
inline void readQuarters(const Quarters& quarters, Word* __restrict values) {
  const std::uint8_t* __restrict bytes = quarters.region->bytes;
  if (!quarters.repeated) {
    for (unsigned quarter = 0; quarter < kQuarterCount; ++quarter)
      copyQuarter<Word>(values + quarter * kQuarterLanes, bytes + quarters.offsets[quarter]);
    return;
  }
  for (unsigned quarter = 0; quarter < kQuarterCount; ++quarter) {
    const auto value = loadValue<Word>(bytes + quarters.offsets[quarter]);
    // Unrolled, it would become narrow stores, on which the next op's wide loads stall.
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kQuarterLanes; ++lane)
      values[std::size_t{quarter} * kQuarterLanes + lane] = value;
  }
}

/// Whether all bits of each lane's `Word` are set in `defined`, which is the region's definedness.
template <class Word>
inline bool allDefined(const Quarters& quarters, const std::uint8_t* defined) {
  if (quarters.repeated) {
    Word bits = ~Word{0};
    for (const std::uint32_t offset : quarters.offsets)
      bits &= loadValue<Word>(defined + offset);
    return bits == ~Word{0};
  }
  using Vector = typename detail::Vectors<Word>::Type;
  Vector bits = ~Vector{};
  for (const std::uint32_t offset : quarters.offsets)
    for (unsigned i = 0; i < kQuarterLanes * sizeof(Word) / sizeof(Vector); ++i)
      bits &= reinterpret_cast<const Vector*>(defined + offset)[i];
  return detail::isZero(reinterpret_cast<detail::Vectors<std::uint64_t>::Type>(~bits));
}

/// Describes the access as the footprint that observers take.
template <unsigned Size>
inline void describeQuarters(const Quarters& found, std::uint8_t* defined, Footprint& footprint) {
  // A copy cannot be changed by the stores below. It goes field by field, since a wide load of them would stall.
  const Quarters quarters = {
      found.region, {found.offsets[0], found.offsets[1], found.offsets[2], found.offsets[3]}, found.repeated};
  const std::uint32_t stride = quarters.repeated ? 0 : Size;
  alignas(32) static constexpr std::array<std::array<std::uint32_t, kQuarterLanes>, 2> kSteps = {
      {{0, Size, 2 * Size, 3 * Size, 4 * Size, 5 * Size, 6 * Size, 7 * Size}, {}}};
  std::uint32_t gaps = 0;
  for (unsigned quarter = 0; quarter < kQuarterCount; ++quarter) {
    gaps |= quarters.offsets[quarter] ^ (quarters.offsets[0] + quarter * kQuarterLanes * stride);
    using Vector = detail::Vectors<std::uint32_t>::Type;
    *reinterpret_cast<Vector*>(&footprint.offsets[quarter * kQuarterLanes]) =
        *reinterpret_cast<const Vector*>(kSteps[quarters.repeated ? 1 : 0].data()) + quarters.offsets[quarter];
  }
  footprint.lanes = kAllLanes;
  footprint.contiguous = gaps == 0 && !quarters.repeated;
  footprint.uniform = gaps == 0 && quarters.repeated;
  footprint.inQuarters = Size == 4 || Size == 8;
  footprint.region = quarters.region;
  footprint.bytes = quarters.region->bytes;
  footprint.defined = defined;
  footprint.origin = footprint.laneStride = 0;
  footprint.base = quarters.region->base;
}

} // namespace ptxi::machine
