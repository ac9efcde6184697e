#include "check/race/current_access.h"

#include <llvm/Support/Endian.h>

namespace ptxi::check {
namespace {

using llvm::support::endian::read16le;
using llvm::support::endian::read32le;
using llvm::support::endian::read64le;

constexpr std::size_t kWord = sizeof(std::uint32_t);

bool storesWords(const machine::StoredValues& values) {
  const auto isWord = [](const machine::Slot& slot) { return slot.kind == machine::RowKind::Word; };
  return values.elementBytes == kWord && std::ranges::all_of(values.slots, isWord);
}

/// A bit for each byte of `word` that is not zero.
constexpr std::uint64_t nonzeroBytes(std::uint64_t word) {
  constexpr std::uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
  constexpr std::uint64_t kGather = 0x0002040810204081;
  return ((((word & kLowBits) + kLowBits) | word) & ~kLowBits) * kGather >> 56;
}

} // namespace

std::uint64_t bytesChangedByLane(const CurrentAccess& current, unsigned lane) {
  const machine::StoredValues& values = *current.values;
  if (values.slots.size() == 1 && storesWords(values))
    return nonzeroBytes(values.rows.row<std::uint32_t>(values.slots.front())[lane] ^
                        read32le(current.footprint.bytesOf(lane)));
  const unsigned size = values.elementBytes;
  std::uint64_t changed = 0;
  for (std::size_t i = 0; i < values.slots.size(); ++i) {
    const std::uint8_t* place = current.footprint.bytesOf(lane) + i * size;
    const std::uint64_t old = size == 4   ? read32le(place)
                              : size == 8 ? read64le(place)
                              : size == 2 ? read16le(place)
                                          : *place;
    changed |= (nonzeroBytes(old ^ values.rows.read(values.slots[i], lane)) & ((1U << size) - 1)) << (i * size);
  }
  return changed;
}

ByteMask bytesChangedBy(const CurrentAccess& current, const Section& section) {
  const machine::StoredValues& values = *current.values;
  const unsigned first = lowestLane(section.lanes);
  // The lanes of a broadcast have been compared with each other.
  if (section.stride == 0)
    return ByteMask{bytesChangedByLane(current, first)} << section.offsetOf(first);

  ByteMask changed = 0;
  LaneMask rest = section.lanes;
  if (section.stride == kWord && section.size == kWord && storesWords(values)) {
    const std::uint32_t* row = values.rows.row<std::uint32_t>(values.slots.front()) + first;
    const std::uint8_t* old = current.footprint.bytesOf(first);
    const unsigned paired = std::countr_one(rest >> first) & ~1U;
    for (std::size_t i = paired; i != 0; i -= 2)
      changed = changed << 2 * kWord | nonzeroBytes(read64le(row + i - 2) ^ read64le(old + (i - 2) * kWord));
    changed <<= section.offsetOf(first);
    rest &= ~firstLanes(first + paired);
  }
  for (const unsigned lane : Lanes(rest))
    changed |= ByteMask{bytesChangedByLane(current, lane)} << section.offsetOf(lane);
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
