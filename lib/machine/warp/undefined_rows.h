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

  /// Calls `visit` with those of `lanes` that have an undefined bit, and with what is undefined, for as many at a time
  /// as are known to be alike.
  template <class Visit>
  void forEachPart(LaneMask lanes, Visit visit) const {
    const auto visitIfRead = [&](LaneMask these, const Undefined& undefined) {
      if (const std::uint64_t bits = undefined.bits & unwritten_.bits; bits != 0)
        visit(these, Undefined{bits, undefined.origin});
    };
    lanes &= lanes_;
    if ((lanes & ~described_) != 0)
      visitIfRead(lanes & ~described_, unwritten_);
    if ((lanes &= described_) == 0)
      return;
    if ((lanes & row_->alike) != 0)
      visitIfRead(lanes & row_->alike, row_->common);
    for (const unsigned lane : Lanes(lanes & ~row_->alike))
      visitIfRead(laneBit(lane), row_->ofLanes[lane]);
  }

private:
  const UndefinedRow* row_;
  LaneMask lanes_;
  LaneMask described_;
  Undefined unwritten_;
};

/// Makes `lanes` of a row undefined alike, and taints the frame.
void setUndefinedLanes(Frame& frame, const Slot& slot, LaneMask lanes, const Undefined& undefined);

} // namespace ptxi::machine
