#include "check/race/current_access.h"

#include "support/vectorised.h"

namespace ptxi::check {
namespace {

using llvm::support::endian::read;
using llvm::support::endian::read16le;
using llvm::support::endian::read32le;
using llvm::support::endian::read64le;

constexpr std::size_t kWord = sizeof(std::uint32_t);

bool storesWords(const machine::StoredValues& values) {
  const auto isWord = [](const machine::Slot& slot) { return slot.kind == machine::RowKind::Word; };
  return values.elementBytes == kWord && std::ranges::all_of(values.slots, isWord);
}

/// The lanes of a whole warp whose element in memory is not that in the low bits of the row.
template <class Element, class Word = std::uint32_t>
LaneMask lanesThatDiffer(const machine::Footprint& footprint, const Word* row) {
  const auto elementAt = [](const std::uint8_t* bytes) { return read<Element, llvm::support::little>(bytes); };
  if (footprint.contiguous)
    return vectorised([&, bytes = footprint.bytesOf(0)] {
      Word differing = 0;
      for (std::size_t lane = 0; lane < kWarpSize; ++lane)
        differing |= machine::kLaneBitsAs<Word>[lane] &
                     -Word{elementAt(bytes + lane * sizeof(Element)) != static_cast<Element>(row[lane])};
      return static_cast<LaneMask>(differing);
    });
  LaneMask differing = 0;
#pragma GCC unroll 32
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    differing |= LaneMask{elementAt(footprint.bytesOf(lane)) != static_cast<Element>(row[lane])} << lane;
  return differing;
}

} // namespace

std::uint64_t ByteChanges::ofVector(unsigned lane) const {
  const machine::StoredValues& values = *current_.values;
  const unsigned size = values.elementBytes;
  std::uint64_t changed = 0;
  for (std::size_t i = 0; i < values.slots.size(); ++i) {
    const std::uint8_t* place = current_.footprint.bytesOf(lane) + i * size;
    const std::uint64_t old = size == 4   ? read32le(place)
                              : size == 8 ? read64le(place)
                              : size == 2 ? read16le(place)
                                          : *place;
    changed |= (nonzeroBytes(old ^ values.rows.read(values.slots[i], lane)) & ((1U << size) - 1)) << (i * size);
  }
  return changed;
}

LaneMask ByteChanges::lanesAmong(LaneMask lanes) const {
  const auto* words = reinterpret_cast<const std::uint32_t*>(row_);
  switch (lanes == kAllLanes ? scalarBytes_ : 0) {
  case 1: return lanesThatDiffer<std::uint8_t>(current_.footprint, words);
  case 2: return lanesThatDiffer<std::uint16_t>(current_.footprint, words);
  case 4: return lanesThatDiffer<std::uint32_t>(current_.footprint, words);
  case 8: return lanesThatDiffer<std::uint64_t>(current_.footprint, reinterpret_cast<const std::uint64_t*>(row_));
  default: break;
  }
  LaneMask changed = 0;
  for (const unsigned lane : Lanes(lanes))
    changed |= LaneMask{inLane(lane)} << lane;
  return changed;
}

ByteMask ByteChanges::of(const Section& section) const {
  const unsigned first = lowestLane(section.lanes);
  // The lanes of a broadcast have been compared with each other.
  if (section.stride == 0)
    return ByteMask{ofLane(first)} << section.offsetOf(first);

  ByteMask changed = 0;
  LaneMask rest = section.lanes;
  if (section.stride == kWord && scalarBytes_ == kWord) {
    const std::uint8_t* row = row_ + first * kWord;
    const std::uint8_t* old = current_.footprint.bytesOf(first);
    const unsigned paired = std::countr_one(rest >> first) & ~1U;
    for (std::size_t i = paired; i != 0; i -= 2)
      changed = changed << 2 * kWord | nonzeroBytes(read64le(row + (i - 2) * kWord) ^ read64le(old + (i - 2) * kWord));
    changed <<= section.offsetOf(first);
    rest &= ~firstLanes(first + paired);
  }
  if (section.stride == 2 * kWord && scalarBytes_ == 2 * kWord) {
    const unsigned count = std::countr_one(rest >> first);
    for (unsigned lane = first + count; lane != first; --lane)
      changed = changed << 2 * kWord | ofLane(lane - 1);
    changed <<= section.offsetOf(first);
    rest &= ~firstLanes(first + count);
  }
  for (const unsigned lane : Lanes(rest))
    changed |= ByteMask{ofLane(lane)} << section.offsetOf(lane);
  return changed;
}

void landEarly(const CurrentAccess& current, LaneMask lanes) {
  const machine::StoredValues& values = *current.values;
  const machine::Footprint& footprint = current.footprint;
  if (!storesWords(values)) {
    for (const unsigned lane : Lanes(lanes))
      values.copy(lane, footprint.bytesOf(lane));
  } else if (values.slots.size() == 1 && footprint.contiguous && lanes == kAllLanes) {
    std::memcpy(footprint.bytesOf(0), values.rows.row<std::uint32_t>(values.slots.front()), kWord * kWarpSize);
  } else {
    for (std::size_t i = 0; i < values.slots.size(); ++i) {
      const std::uint32_t* row = values.rows.row<std::uint32_t>(values.slots[i]);
      std::uint8_t* const bytes = footprint.bytes + i * kWord;
      for (const unsigned lane : Lanes(lanes))
        std::memcpy(bytes + footprint.offsets[lane], &row[lane], kWord);
    }
  }
}

} // namespace ptxi::check
