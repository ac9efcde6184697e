#pragma once

#include "check/race/conflict.h"
#include "check/race/history/superseding.h"

namespace ptxi::check {

/// Takes the lanes of a scattered access through their lines, where that needs no clock: each access that conflicts
/// with the lane's is its own, or lies before a barrier of its block or warp. That is by far the commonest case, and it
/// leaves the history as the general way would.
class LaneShortcut {
public:
  /// The access is synchronous and aligned, and neither releases anything nor is subject to the rules for volatile
  /// data.
  LaneShortcut(const CurrentAccess& current, const History& history, const BlockOrder& order, AccessClass accessClass,
               const Epoch& epoch)
      : current_(current), changes_(current), history_(history), format_(history.stamps()), order_(order),
        floors_(order.floorsOf(current.warp.index)), class_(accessClass), epoch_(epoch), size_(current.access.size),
        stamp_(format_.pack({&current.op, epoch}, accessClass.isStrong())),
        supersedes_(accessClass.kind == machine::AccessKind::Store && !accessClass.isStrong()),
        trustsAbandoned_(history.spansBlocks && history.launch->abandonedImplyLater(accessClass)),
        fillsTables_(stamp_ != 0 && !observes(accessClass, current.op)) {}

  /// Returns false, having done nothing, if the lane must go the general way.
  [[gnu::always_inline]] bool visit(Line& line, unsigned lane, unsigned offset) const {
    const ByteMask bytes = byteRange(offset, size_);
    Bin* home = nullptr;
    bool meetsEarlier = false;
    bool spares = false;
    for (Bin& bin : line.bins()) {
      if (home == nullptr && bin.accessClass == class_)
        home = &bin;
      if ((bin.touched & bytes) == 0 || !mayConflict(bin.accessClass, class_))
        continue;
      if (comesAfter(bin, lane, offset, bytes))
        meetsEarlier = true;
      else if (repeatsOtherBlocks(line, bin, lane, offset, bytes))
        spares = true;
      else
        return false;
    }
    if (meetsEarlier && spares)
      return false;
    if (meetsEarlier && class_.kind == machine::AccessKind::Store)
      overwrite(line, lane, offset, bytes);
    if (home == nullptr || !home->overflow || !enterInTable(line, *home, lane, offset, bytes))
      history_.enter(line, {class_, {&current_.op, epoch_, Section::ofLane(lane, offset, size_)}, bytes, &order_});
    return true;
  }

private:
  /// The general way has a summary for more records than this.
  static constexpr unsigned kMostLooks = 64;

  static bool hasListed(const Bin& bin, ByteMask bytes) { return !bin.overflow || (bin.overflow->listed & bytes) != 0; }

  /// Whether the lane plainly comes after all that the bin has on these bytes.
  [[gnu::always_inline]] bool comesAfter(const Bin& bin, unsigned lane, unsigned offset, ByteMask bytes) const {
    if (hasListed(bin, bytes) && !comesAfterList(bin, Section::ofLane(lane, offset, size_)))
      return false;
    if (!bin.overflow || bin.overflow->table.empty())
      return true;
    const StampTable& table = bin.overflow->table;
    if (table.elementSize() != size_ || stamp_ == 0)
      return false;
    const StampTable::Stack stack = table.stackOf(table.elementAt(offset));
    if (stack.height() > kMostLooks)
      return false;
    for (std::uint32_t place = stack.bottom; place < stack.top; ++place) {
      const Stamp stamp = table[place];
      const Time time = format_.timeOf(stamp, bin.accessClass.isStrong());
      if (!(time < floors_.ofBlock && format_.shareBlock(stamp, stamp_)) &&
          !(time < floors_.ofWarp && format_.shareWarp(stamp, stamp_)) && !format_.shareThread(stamp, stamp_ + lane))
        return false;
    }
    return true;
  }

  /// Whether the lane stores the value that these bytes have from other blocks, whose stores superseded nothing.
  bool repeatsOtherBlocks(const Line& line, const Bin& bin, unsigned lane, unsigned offset, ByteMask bytes) const {
    if (!supersedes_ || bin.accessClass != class_ || !history_.spansBlocks || current_.values == nullptr ||
        hasListed(bin, bytes) || bin.overflow->table.elementSize() != size_ || changes_.inLane(lane) ||
        (line.rewritten & bytes) != 0)
      return false;
    for (const Bin& superseded : line.supersededBins())
      if ((superseded.touched & bytes) != 0)
        return false;
    const StampTable& table = bin.overflow->table;
    const StampTable::Stack stack = table.stackOf(table.elementAt(offset));
    for (std::uint32_t place = stack.bottom; place < stack.top; ++place)
      if (place - stack.bottom == kMostLooks || format_.blockOf(table[place]) == epoch_.block)
        return false;
    return true;
  }

  bool comesAfterList(const Bin& bin, const Section& own) const {
    return bin.list.size() <= kMostLooks && llvm::all_of(bin.list, [&](const Record& record) {
             return !record.section.mayOverlap(own) || floors_.cover(record.epoch) ||
                    (record.section.lanes == own.lanes && record.section.hasShapeOf(own) &&
                     record.epoch.block == epoch_.block && record.epoch.track == epoch_.track);
           });
  }

  [[gnu::noinline]] void overwrite(Line& line, unsigned lane, unsigned offset, ByteMask bytes) const {
    const Section section = Section::ofLane(lane, offset, size_);
    const auto changedBytes = [&] {
      return current_.values != nullptr ? ByteMask{changes_.ofLane(lane)} << offset : bytes;
    };
    (supersedes_ ? supersede : noteOverwritten)(history_, line, {section, bytes, changedBytes, &floors_});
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

  const CurrentAccess& current_;
  const ByteChanges changes_;
  const History& history_;
  const StampFormat format_;
  const BlockOrder& order_;
  const Floors floors_;
  const AccessClass class_;
  const Epoch epoch_;
  const unsigned size_;
  const Stamp stamp_; ///< The stamp of lane 0 at position 0, or 0 if the access has none.
  const bool supersedes_;
  const bool trustsAbandoned_;
  const bool fillsTables_;
};

} // namespace ptxi::check
