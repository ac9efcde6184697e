#include "check/race/access_check.h"

#include "check/race/conflict.h"
#include "check/race/runs.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using machine::Order;

Manner mannerOf(const Subject& subject, const BlockOrder& order, const History& history) {
  const machine::Access& access = subject.access;
  if (access.order == Order::Weak)
    return {access.kind};
  const unsigned level = levelOf(scopeOf(access));
  const bool isFlag =
      access.kind == AccessKind::Store && order.fencedLately(subject.warp.index, subject.footprint.lanes);
  return {access.kind, static_cast<std::uint8_t>(std::min(access.size, kLineBytes)),
          static_cast<std::uint8_t>(level >= history.fullLevel ? kScopeCount - 1 : level),
          access.order == Order::Volatile && !isFlag};
}

/// Cuts an access into runs, and takes each through its line.
class AccessCheck {
public:
  AccessCheck(const Subject& subject, const BlockOrder& order, const History& history, std::uint64_t base)
      : subject_(subject), history_(history), manner_(mannerOf(subject, order, history)),
        finder_(subject, order, manner_), moment_(order.now(subject.warp.index)), base_(base) {
    if (subject.ticket != nullptr)
      moment_ = {moment_.block, subject.ticket->number, Track(subject.warp.index, *subject.ticket)};
    else
      publishes_ = order.publishes(subject.warp.index, subject.access);
  }

  bool run() {
    const Spread spread = Spread::of(subject_.footprint, base_, subject_.access.size);
    if (!spread.contiguous && !spread.uniform && subject_.footprint.region->space == ir::Space::Global)
      prefetch(spread);
    forEachRun(spread, [this](std::uint64_t index, const Run& run) { visitLine(index, run); });
    if (finder_.race().lanes != 0) [[unlikely]]
      reportRace(subject_, finder_.race());
    return published_ && subject_.ticket == nullptr && !subject_.frees;
  }

private:
  /// A gather misses the cache in every lane. This lets the misses overlap.
  void prefetch(const Spread& spread) const {
    if (!spread.isScalarOrVector() || !std::has_single_bit(spread.nextRun(spread.lanes).first))
      return;
    llvm::SmallVector<const Line*, kWarpSize> lines;
    for (const unsigned lane : Lanes(spread.lanes)) {
      const Line& line = history_.shadow->line(spread.placeOf(lane) / kLineBytes);
      __builtin_prefetch(&line);
      __builtin_prefetch(&line.era);
      lines.push_back(&line);
    }
    if (!history_.contended)
      for (const Line* line : lines)
        if (!line->bins.empty())
          __builtin_prefetch(line->bins.front().records.end(), 1);
  }

  void visitLine(std::uint64_t index, const Run& run) {
    Line& line = history_.shadow->line(index);
    const LineLock lock(line, history_.contended);
    history_.refresh(line);
    const ByteMask bytes = run.bytes();
    bool conflicts = manner_.kind == AccessKind::Store;
    for (const Bin& bin : line.bins)
      conflicts |= (bin.touched & bytes) != 0 && mayConflict(bin.manner, manner_);
    if (conflicts)
      compareWithEarlier(index, line, run, bytes);
    line.published |= publishes_;
    published_ |= line.published;
    history_.enter(line, manner_, subject_.op, moment_, run, bytes);
  }

  [[gnu::noinline]] void compareWithEarlier(std::uint64_t index, Line& line, const Run& run, ByteMask bytes) {
    finder_.enterRun(index * kLineBytes - base_);
    const bool stores = manner_.kind == AccessKind::Store;
    if (stores && run.stride == 0 && !std::has_single_bit(run.lanes))
      finder_.compareWithin(run, line);
    llvm::SmallVector<const Record*, 8> sameValues;
    for (const Bin& bin : line.bins)
      if ((bin.touched & bytes) != 0 && mayConflict(bin.manner, manner_))
        for (const Record& record : bin.records)
          if (finder_.compare(run, line, bin.manner, record))
            sameValues.push_back(&record);
    if (stores && !manner_.isStrong())
      for (Bin& bin : line.bins)
        supersede(bin, run, bytes, sameValues);
    if (history_.contended && subject_.values != nullptr)
      commit(run);
  }

  /// Whatever races with an access that a weak store has been held against, races with that store as well.
  static void supersede(Bin& bin, const Run& run, ByteMask bytes, std::span<const Record* const> spared) {
    if ((bin.touched & bytes) == 0)
      return;
    if ((bin.touched & ~bytes) == 0 && spared.empty()) {
      bin.clear();
      return;
    }
    llvm::erase_if(bin.records, [&](Record& record) {
      if (record.run.mayOverlap(run) && !llvm::is_contained(spared, &record))
        record.run.lanes &= ~record.run.lanesWithin(bytes);
      return record.run.lanes == 0;
    });
    if (bin.records.empty())
      bin.clear();
  }

  /// Another host thread that finds the store's record will compare its values with memory, so they must be there
  /// before the line is unlocked. The machine then stores them again.
  void commit(const Run& run) const {
    const machine::StoredValues& values = *subject_.values;
    const machine::Slot& first = values.slots.front();
    const bool words = run.size == 4 && values.elementBytes == 4 && first.kind == machine::RowKind::Word;
    const std::uint32_t* row = values.rows.row<std::uint32_t>(first);
    if (words && run.stride == 4 && run.lanes == kAllLanes) {
      std::memcpy(subject_.footprint.bytesOf(0), row, kLineBytes);
      return;
    }
    for (const unsigned lane : Lanes(run.lanes)) {
      if (words)
        std::memcpy(subject_.footprint.bytesOf(lane), &row[lane], 4);
      else
        values.copy(lane, subject_.footprint.bytesOf(lane));
    }
  }

  const Subject& subject_;
  const History& history_;
  const Manner manner_;
  ConflictFinder finder_;
  Moment moment_;
  std::uint64_t base_;
  bool publishes_ = false;
  bool published_ = false;
};

} // namespace

bool checkAccess(const Subject& subject, const BlockOrder& order, const History& history, std::uint64_t base) {
  return AccessCheck(subject, order, history, base).run();
}

} // namespace ptxi::check
