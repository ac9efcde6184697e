#pragma once

#include "machine/warp/frame.h"

#include <algorithm>
#include <utility>

namespace ptxi::machine {

/// The bit of each lane, which lets a loop over a row of `Word` test a mask with vector instructions.
template <class Word>
alignas(64) inline constexpr auto kLaneBitsAs = [] {
  std::array<Word, kWarpSize> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    bits[lane] = laneBit(lane);
  return bits;
}();
inline constexpr const std::array<LaneMask, kWarpSize>& kLaneBits = kLaneBitsAs<LaneMask>;

/// All ones if `lanes` holds the lane, else zero.
template <class Word>
inline Word laneSelector(LaneMask lanes, unsigned lane) {
  return (lanes & kLaneBitsAs<Word>[lane]) != 0 ? ~Word{0} : Word{0};
}

/// In ascending order, and without looking at the mask again if it is full.
template <class Visit>
inline void forEachLane(LaneMask lanes, Visit visit) {
  if (lanes == kAllLanes) {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      visit(lane);
  } else {
    for (const unsigned lane : Lanes(lanes))
      visit(lane);
  }
}

template <class Word>
inline void blend(Word* __restrict row, const Word* __restrict values, LaneMask lanes) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    row[lane] ^= (row[lane] ^ values[lane]) & laneSelector<Word>(lanes, lane);
}

/// The same, for lanes that are likely to be all.
template <class Word>
inline void assign(Word* __restrict row, const Word* __restrict values, LaneMask lanes) {
  if (lanes != kAllLanes)
    return blend(row, values, lanes);
  std::memcpy(row, values, kWarpSize * sizeof(Word));
}

/// The lanes of a row that equal `value` in the bits of `mask`.
template <class Word>
inline LaneMask lanesEqualTo(const Word* row, Word value, Word mask = ~Word{0}) {
  Word lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= kLaneBitsAs<Word>[lane] & -static_cast<Word>(((row[lane] ^ value) & mask) == 0);
  return lanes;
}

/// The rows that the ops of one frame see. It does not own them.
struct Rows {
  std::array<std::uint8_t*, kBankCount> banks{};
  Frame* frame = nullptr;

  void enter(Frame& entered) {
    frame = &entered;
    banks[static_cast<std::size_t>(Bank::Frame)] = entered.registers.data();
    banks[static_cast<std::size_t>(Bank::Locals)] = entered.locals.bytes.data();
  }

  /// `Word` is std::uint32_t or std::uint64_t, as the slot's kind says.
  template <class Word>
  Word* row(const Slot& slot) const {
    return reinterpret_cast<Word*>(banks[static_cast<std::size_t>(slot.bank)] + slot.offset);
  }

  LaneMask predicate(const Slot& slot) const { return *row<LaneMask>(slot) ^ -static_cast<LaneMask>(slot.negated); }
  void setPredicate(const Slot& slot, LaneMask values, LaneMask lanes) const {
    LaneMask& bits = *row<LaneMask>(slot);
    bits = (bits & ~lanes) | (values & lanes);
  }

  /// One lane of a row of any kind.
  std::uint64_t read(const Slot& slot, unsigned lane) const {
    if (slot.kind == RowKind::Predicate)
      return hasLane(predicate(slot), lane) ? 1 : 0;
    return slot.kind == RowKind::Word ? row<std::uint32_t>(slot)[lane] : row<std::uint64_t>(slot)[lane];
  }
  void write(const Slot& slot, unsigned lane, std::uint64_t value) const {
    if (slot.kind == RowKind::Predicate)
      setPredicate(slot, (value & 1) != 0 ? kAllLanes : 0, laneBit(lane));
    else if (slot.kind == RowKind::Word)
      row<std::uint32_t>(slot)[lane] = value;
    else
      row<std::uint64_t>(slot)[lane] = value;
  }
  /// The same value in several lanes.
  void fill(const Slot& slot, LaneMask lanes, std::uint64_t value) const {
    if (lanes == kAllLanes && slot.kind == RowKind::Word)
      std::fill_n(row<std::uint32_t>(slot), kWarpSize, value);
    else if (lanes == kAllLanes && slot.kind == RowKind::DoubleWord)
      std::fill_n(row<std::uint64_t>(slot), kWarpSize, value);
    else
      for (const unsigned lane : Lanes(lanes))
        write(slot, lane, value);
  }
};

} // namespace ptxi::machine
