#pragma once

#include "machine/warp/definedness.h"

// undefinedIn and setUndefined for many lanes of one row, which is looked up only once.
namespace ptxi::machine {

class UndefinedReader {
public:
  /// `reader` becomes the origin of a lane that was never written; it may be null.
  UndefinedReader(const Frame& frame, const Slot& slot, const Op* reader)
      : row_(frame.undefinedRows.empty() ? nullptr : frame.undefinedRows[slot.row].get()),
        lanes_(undefinedLanes(frame, slot)), described_(row_ != nullptr ? row_->lanes : 0),
        unwritten_{lowBits(slot.bits), {.kind = Origin::Kind::Register, .op = reader, .offset = slot.row}} {}

  /// Those that may have an undefined bit.
  LaneMask lanes() const { return lanes_; }

  std::uint64_t bits(unsigned lane) const {
    if (!hasLane(lanes_, lane))
      return 0;
    return hasLane(described_, lane) ? row_->bits[lane] & unwritten_.bits : unwritten_.bits;
  }
  const Origin& origin(unsigned lane) const {
    return hasLane(described_, lane) ? row_->origins[lane] : unwritten_.origin;
  }

private:
  const UndefinedRow* row_;
  LaneMask lanes_;
  LaneMask described_;
  Undefined unwritten_;
};

/// Marks `lanes` of a row as undefined, and taints the frame. The caller must then fill in their bits and origins.
UndefinedRow& describeUndefined(Frame& frame, const Slot& slot, LaneMask lanes);

} // namespace ptxi::machine
