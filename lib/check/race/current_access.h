#pragma once

#include "check/race/history/record.h"
#include "machine/sync/ordering.h"
#include "machine/warp/warp.h"

#include <llvm/Support/Endian.h>

namespace ptxi::check {

/// An access that is being checked.
struct CurrentAccess {
  machine::Warp& warp;
  const machine::Op& op;
  const machine::Access& access;
  const machine::Footprint& footprint;
  const machine::StoredValues* values = nullptr; ///< Only a store that has yet to land has them.
  const machine::AsyncTicket* ticket = nullptr;
  bool frees = false; ///< It is the device's free, which counts as a store to the whole allocation.
};

/// Writes the lanes' values to memory ahead of the machine, which writes them again. Another host thread that finds a
/// store's record will compare its own values with memory, so they must be there before the record is unlocked.
void landEarly(const CurrentAccess& current, LaneMask lanes);

/// The bytes to which a store gives other values than they have. Ask only if the access has its values.
class ByteChanges {
public:
  explicit ByteChanges(const CurrentAccess& current) : current_(current) {
    if (const machine::StoredValues* values = current.values; values != nullptr && values->slots.size() == 1) {
      row_ = values->rows.row<std::uint8_t>(values->slots.front());
      const bool isWide = values->slots.front().kind == machine::RowKind::DoubleWord;
      scalarBytes_ = isWide == (values->elementBytes == 8) ? values->elementBytes : 0;
    }
  }

  /// Among the lane's own.
  [[gnu::always_inline]] std::uint64_t ofLane(unsigned lane) const {
    return scalarBytes_ != 0 ? nonzeroBytes(bitsOfScalar(lane)) : ofVector(lane);
  }
  /// Whether the lane changes any.
  [[gnu::always_inline]] bool inLane(unsigned lane) const {
    return (scalarBytes_ != 0 ? bitsOfScalar(lane) : ofVector(lane)) != 0;
  }
  /// Those of `lanes` that change any.
  LaneMask lanesAmong(LaneMask lanes) const;
  /// In the section's line.
  ByteMask of(const Section& section) const;

private:
  /// A bit for each byte of `word` that is not zero.
  static constexpr std::uint64_t nonzeroBytes(std::uint64_t word) {
    constexpr std::uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
    constexpr std::uint64_t kGather = 0x0002040810204081;
    return ((((word & kLowBits) + kLowBits) | word) & ~kLowBits) * kGather >> 56;
  }

  [[gnu::always_inline]] std::uint64_t bitsOfScalar(std::size_t lane) const {
    using namespace llvm::support::endian;
    const std::uint8_t* old = current_.footprint.bytesOf(lane);
    switch (scalarBytes_) {
    case 1: return *old ^ row_[4 * lane];
    case 2: return read16le(old) ^ read16le(row_ + 4 * lane);
    case 4: return read32le(old) ^ read32le(row_ + 4 * lane);
    default: return read64le(old) ^ read64le(row_ + 8 * lane);
    }
  }
  std::uint64_t ofVector(unsigned lane) const;

  const CurrentAccess& current_;
  const std::uint8_t* row_ = nullptr;
  /// 0 unless each lane stores one element from a row of the usual width.
  unsigned scalarBytes_ = 0;
};

constexpr machine::Scope scopeOf(const machine::Access& access) {
  return access.order == machine::Order::Volatile ? machine::Scope::System : access.scope;
}

} // namespace ptxi::check
