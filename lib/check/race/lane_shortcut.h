#pragma once

#include "check/race/conflict.h"

namespace ptxi::check {

/// Takes the lanes of a scattered access through their lines, where that needs no knowledge of order: no other thread
/// has touched the lane's bytes in a way that conflicts. That is by far the commonest case, and it leaves the history
/// as the general way would.
class LaneShortcut {
public:
  /// The access is synchronous and aligned, and neither releases anything nor is subject to the rules for volatile
  /// data.
  LaneShortcut(const History& history, const BlockOrder& order, AccessClass accessClass, const machine::Op& op,
               const Epoch& epoch, unsigned size)
      : history_(history), format_(history.stamps()), order_(order), class_(accessClass), op_(op), epoch_(epoch),
        size_(size), stamp_(format_.pack({&op, epoch}, accessClass.isStrong())),
        supersedes_(accessClass.kind == machine::AccessKind::Store && !accessClass.isStrong()),
        trustsAbandoned_(history.spansBlocks && history.launch->abandonedImplyLater(accessClass)),
        fillsTables_(stamp_ != 0 && !observes(accessClass, op)) {}

  /// Returns false, having done nothing, if the lane must go the general way.
  [[gnu::always_inline]] bool visit(Line& line, unsigned lane, unsigned offset) const {
    const ByteMask bytes = byteRange(offset, size_);
    Bin* home = nullptr;
    bool meetsOwn = false;
    for (Bin& bin : line.bins()) {
      if (home == nullptr && bin.accessClass == class_)
        home = &bin;
      if ((bin.touched & bytes) == 0 || !mayConflict(bin.accessClass, class_))
        continue;
      if (!holdsOnlyOwn(bin, lane, offset, bytes) || needsValues(line, bin, bytes))
        return false;
      meetsOwn = true;
    }
    if (meetsOwn && supersedes_)
      supersede(line, offset, bytes);
    if (home == nullptr || !home->overflow || !enterInTable(line, *home, lane, offset, bytes))
      history_.enter(line, {class_, {&op_, epoch_, Section::ofLane(lane, offset, size_)}, bytes, &order_});
    return true;
  }

private:
  /// Whether all that the bin has on these bytes was done by the lane itself, to exactly these bytes.
  bool holdsOnlyOwn(const Bin& bin, unsigned lane, unsigned offset, ByteMask bytes) const {
    if (bin.overflow) {
      const StampTable& table = bin.overflow->table;
      if ((bin.overflow->listed & bytes) != 0 || table.elementSize() != size_ || stamp_ == 0)
        return false;
      const StampTable::Stack stack = table.stackOf(table.elementAt(offset));
      return stack.height() == 1 && format_.shareThread(table[stack.bottom], stamp_ + lane);
    }
    const Section own = Section::ofLane(lane, offset, size_);
    for (const Record& record : bin.list)
      if (record.section.mayOverlap(own) && !(record.section.lanes == own.lanes && record.section.hasShapeOf(own) &&
                                              record.epoch.block == epoch_.block && record.epoch.track == epoch_.track))
        return false;
    return true;
  }

  /// Line::rewritten depends on whether a store changes what an earlier one wrote.
  bool needsValues(const Line& line, const Bin& bin, ByteMask bytes) const {
    return supersedes_ && history_.spansBlocks && bin.accessClass.kind == machine::AccessKind::Store &&
           (bytes & ~line.rewritten) != 0;
  }

  void supersede(Line& line, unsigned offset, ByteMask bytes) const {
    if (history_.spansBlocks)
      line.rewritten |= bytes;
    for (Bin& bin : line.bins()) {
      if ((bin.touched & bytes) == 0)
        continue;
      bin.touched &= ~bytes;
      if (bin.overflow)
        bin.overflow->table.pop(bin.overflow->table.elementAt(offset));
      else if (bin.touched == 0)
        bin.list.clear();
      else
        llvm::erase_if(bin.list, [&](const Record& record) {
          return record.section.mayOverlap(Section::ofLane(0, offset, size_));
        });
    }
  }

  /// Returns false if the lane's stack must be pruned or deepened, or the bin has no table that suits.
  bool enterInTable(Line& line, Bin& bin, unsigned lane, unsigned offset, ByteMask bytes) const {
    StampTable& table = bin.overflow->table;
    if (!fillsTables_ || table.elementSize() != size_ || bin.overflow->summary)
      return false;
    const Stamp stamp = format_.atPosition(stamp_ + lane, line.positionFor(class_));
    const StampTable::Stack stack = table.stackOf(table.elementAt(offset));
    if (stack.height() != 0 && trustsAbandoned_ && isAbandonedTwin(table[stack.bottom]))
      return true;
    if (stack.top == stack.limit || !table.fits(stamp))
      return false;
    if (stack.height() != 0 && format_.repeats(table[stack.top - 1], stamp))
      table.replaceTop(stack, stamp);
    else
      table.push(stack, stamp);
    bin.touched |= bytes;
    return true;
  }

  /// Whether the stamp is by an abandoned block, and stands for this access without a look at the uses of a load.
  bool isAbandonedTwin(Stamp stamp) const {
    return history_.launch->blocks.has(format_.blockOf(stamp), BlockFacts::Abandoned) &&
           (!class_.isWeakLoad() || format_.shareSite(stamp, stamp_));
  }

  const History& history_;
  const StampFormat format_;
  const BlockOrder& order_;
  const AccessClass class_;
  const machine::Op& op_;
  const Epoch epoch_;
  const unsigned size_;
  const Stamp stamp_; ///< The stamp of lane 0 at position 0, or 0 if the access has none.
  const bool supersedes_;
  const bool trustsAbandoned_;
  const bool fillsTables_;
};

} // namespace ptxi::check
