#include "check/race/history/record.h"

namespace ptxi::check {
namespace {

constexpr std::uint64_t kFirstBytesOfWords = 0x1111'1111'1111'1111;

/// Moves bit i of 16 to place 4i.
std::uint64_t spreadToWords(std::uint64_t bits) {
  bits = (bits | bits << 24) & 0x0000'00ff'0000'00ff;
  bits = (bits | bits << 12) & 0x000f'000f'000f'000f;
  bits = (bits | bits << 6) & 0x0303'0303'0303'0303;
  return (bits | bits << 3) & kFirstBytesOfWords;
}

/// Moves bit 4i to place i.
LaneMask gatherFromWords(std::uint64_t bits) {
  bits &= kFirstBytesOfWords;
  bits = (bits | bits >> 3) & 0x0303'0303'0303'0303;
  bits = (bits | bits >> 6) & 0x000f'000f'000f'000f;
  bits = (bits | bits >> 12) & 0x0000'00ff'0000'00ff;
  return (bits | bits >> 24) & 0xffff;
}

} // namespace

ByteMask Section::bytesWithGaps() const {
  const unsigned first = lowestLane(lanes);
  const LaneMask run = lanes >> first;
  if (stride == 4 && size <= 4) {
    const ByteMask starts = ByteMask{spreadToWords(run >> 16)} << 64 | spreadToWords(run & 0xffff);
    return starts * byteRange(0, size) << offsetOf(first);
  }
  ByteMask all = 0;
  if ((run & (run + 1)) == 0) {
    const unsigned span = (std::bit_width(run) - 1) * stride + size;
    all = byteRange(0, size);
    for (unsigned done = stride; done < span; done *= 2)
      all |= all << done;
    return (all & byteRange(0, span)) << offsetOf(first);
  }
  for (const unsigned lane : Lanes(lanes))
    all |= byteRange(offsetOf(lane), size);
  return all;
}

LaneMask Section::lanesTouching(unsigned first, unsigned count) const {
  const unsigned lowest = lowestLane(lanes);
  const unsigned start = offsetOf(lowest);
  if (first + count <= start)
    return 0;
  if (stride == 0)
    return first < start + size ? lanes : 0;
  const unsigned below = first < start + size ? 0 : (first - start - size) / stride + 1;
  const unsigned upTo = (first + count - 1 - start) / stride + 1;
  return lanes & firstLanes(lowest + upTo) & ~firstLanes(lowest + below);
}

LaneMask Section::lanesWithin(ByteMask bytes) const {
  if ((byteRange(begin, end - begin) & ~bytes) == 0)
    return lanes;
  if (stride == 4 && size == 4) {
    const unsigned first = lowestLane(lanes);
    const ByteMask starts = (bytes & bytes >> 1 & bytes >> 2 & bytes >> 3) >> offsetOf(first);
    return lanes & (gatherFromWords(starts >> 64) << 16 | gatherFromWords(starts)) << first;
  }
  const ByteMask own = this->bytes();
  if ((own & bytes) == 0 || (own & ~bytes) == 0)
    return (own & bytes) == 0 ? 0 : lanes;
  LaneMask within = 0;
  for (const unsigned lane : Lanes(lanes))
    if ((byteRange(offsetOf(lane), size) & ~bytes) == 0)
      within |= laneBit(lane);
  return within;
}

} // namespace ptxi::check
