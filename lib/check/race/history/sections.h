#pragma once

#include "check/race/history/record.h"
#include "machine/warp/warp.h"

namespace ptxi::check {

/// Where the lanes of an access lie in a shadow.
struct Placement {
  const std::array<std::uint32_t, kWarpSize>& offsets;
  std::uint64_t start; ///< What the offsets count from.
  LaneMask lanes;
  std::uint32_t size;
  bool contiguous;
  bool uniform;
  bool inQuarters;

  static Placement of(const machine::Footprint& footprint, std::uint64_t base, std::uint32_t size) {
    return {footprint.offsets,    base + footprint.origin, footprint.lanes,     size,
            footprint.contiguous, footprint.uniform,       footprint.inQuarters};
  }

  std::uint64_t placeOf(unsigned lane) const { return start + offsets[lane]; }
  /// Whether each lane is sure to be aligned, and so to stay within a line.
  bool isScalarOrVector() const { return size <= 16 && (size & (size - 1)) == 0; }
  /// The same, for an access that may be a piece of a bulk copy.
  bool isAligned() const { return isScalarOrVector() && (placeOf(lowestLane(lanes)) & (size - 1)) == 0; }

  /// The lowest lane and the highest, which say all that there is to say about a broadcast.
  LaneMask withTwoLanes() const { return laneBit(lowestLane(lanes)) | std::bit_floor(lanes); }

  /// The longest section that begins with the lowest of `rest`, as its lanes and their stride.
  std::pair<LaneMask, unsigned> nextSection(LaneMask rest) const {
    if (uniform)
      return {rest, 0};
    const unsigned first = lowestLane(rest);
    const unsigned room = kLineBytes - placeOf(first) % kLineBytes;
    if (contiguous)
      return {rest & firstLanes(first + (room >> std::countr_zero(size))), size};
    const unsigned neighbours = std::countr_one(rest >> first);
    const std::uint32_t stride = neighbours > 1 ? offsets[first + 1] - offsets[first] : room;
    if (stride >= room)
      return {laneBit(first), 0};
    unsigned count = 2;
    if (inQuarters && first % machine::kQuarterLanes == 0) {
      const auto quarterFollows = [&](unsigned lanes) {
        return first + lanes < kWarpSize && (lanes + machine::kQuarterLanes - 1) * stride < room &&
               offsets[first + lanes] == offsets[first] + lanes * stride;
      };
      for (count = 0; quarterFollows(count);)
        count += machine::kQuarterLanes;
      if (count != 0)
        return {firstLanes(count) << first, stride};
      count = 2;
    }
    for (unsigned step = 2 * stride;
         count < neighbours && step < room && offsets[first + count] == offsets[first] + step; step += stride)
      ++count;
    return {firstLanes(count) << first, stride};
  }
};

/// Calls `visit` with the index of a line and a section in it, until all bytes of the access have been named.
template <class Visit>
void forEachSection(const Placement& placement, Visit visit) {
  const bool aligned = placement.isScalarOrVector();
  std::uint32_t done = 0; // Of a lane that spans several lines.
  for (LaneMask rest = placement.lanes; rest != 0;) {
    const unsigned first = lowestLane(rest);
    const std::uint64_t place = placement.placeOf(first) + done;
    const unsigned begin = place % kLineBytes;
    const auto [lanes, stride] = aligned ? placement.nextSection(rest) : std::pair(laneBit(first), 0U);
    const unsigned size = std::min(placement.size - done, kLineBytes - begin);
    const unsigned end = begin + (std::bit_width(lanes) - 1 - first) * stride + size;
    if (size != 0)
      visit(place / kLineBytes,
            Section{lanes, static_cast<std::uint8_t>(begin - first * stride), static_cast<std::uint8_t>(stride),
                    static_cast<std::uint8_t>(size), static_cast<std::uint8_t>(begin), static_cast<std::uint8_t>(end)});
    done += size;
    if (done == placement.size) {
      done = 0;
      rest &= ~lanes;
    }
  }
}

} // namespace ptxi::check
