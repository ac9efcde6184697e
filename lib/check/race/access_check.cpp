#include "check/race/access_check.h"

#include "check/race/conflict.h"
#include "check/race/sections.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using machine::Order;

AccessClass classOf(const CurrentAccess& current, const BlockOrder& order, const History& history) {
  const machine::Access& access = current.access;
  if (access.order == Order::Weak)
    return {access.kind};
  const unsigned level = levelOf(scopeOf(access));
  const bool isFlag =
      access.kind == AccessKind::Store && order.fencedLately(current.warp.index, current.footprint.lanes);
  return {access.kind, static_cast<std::uint8_t>(std::min(access.size, kLineBytes)),
          static_cast<std::uint8_t>(level >= history.fullLevel ? kScopeCount - 1 : level),
          access.order == Order::Volatile && !isFlag};
}

/// Cuts an access into sections, and takes each through its line.
class AccessCheck {
public:
  AccessCheck(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base)
      : current_(current), history_(history), class_(classOf(current, order, history)), finder_(current, order, class_),
        epoch_(order.now(current.warp.index)), base_(base) {
    if (current.ticket != nullptr)
      epoch_ = {epoch_.block, current.ticket->number, Track(current.warp.index, *current.ticket)};
    else
      publishes_ = order.publishes(current.warp.index, current.access);
  }

  bool run() {
    const Placement placement = Placement::of(current_.footprint, base_, current_.access.size);
    if (!placement.contiguous && !placement.uniform && current_.footprint.region->space == ir::Space::Global)
      prefetch(placement);
    forEachSection(placement, [this](std::uint64_t index, const Section& section) { visitLine(index, section); });
    if (finder_.race().lanes != 0) [[unlikely]]
      reportRace(current_, finder_.race());
    return published_ && current_.ticket == nullptr && !current_.frees;
  }

private:
  /// A gather misses the cache in every lane. This lets the misses overlap.
  void prefetch(const Placement& placement) const {
    if (!placement.isScalarOrVector() || !std::has_single_bit(placement.nextSection(placement.lanes).first))
      return;
    llvm::SmallVector<const Line*, kWarpSize> lines;
    for (const unsigned lane : Lanes(placement.lanes)) {
      const Line& line = history_.shadow->line(placement.placeOf(lane) / kLineBytes);
      __builtin_prefetch(&line);
      __builtin_prefetch(&line.generation);
      lines.push_back(&line);
    }
    if (!history_.contended)
      for (const Line* line : lines)
        if (!line->bins.empty())
          __builtin_prefetch(line->bins.front().records.end(), 1);
  }

  void visitLine(std::uint64_t index, const Section& section) {
    Line& line = history_.shadow->line(index);
    const LineLock lock(line, history_.contended);
    history_.refresh(line);
    const ByteMask bytes = section.bytes();
    bool conflicts = class_.kind == AccessKind::Store;
    for (const Bin& bin : line.bins)
      conflicts |= (bin.touched & bytes) != 0 && mayConflict(bin.accessClass, class_);
    if (conflicts)
      compareWithEarlier(index, line, section, bytes);
    line.published |= publishes_;
    published_ |= line.published;
    history_.enter(line, class_, current_.op, epoch_, section, bytes);
  }

  [[gnu::noinline]] void compareWithEarlier(std::uint64_t index, Line& line, const Section& section, ByteMask bytes) {
    finder_.enterSection(index * kLineBytes - base_);
    const bool stores = class_.kind == AccessKind::Store;
    if (stores && section.stride == 0 && !std::has_single_bit(section.lanes))
      finder_.compareWithin(section, line);
    llvm::SmallVector<const Record*, 8> sameValues;
    for (const Bin& bin : line.bins)
      if ((bin.touched & bytes) != 0 && mayConflict(bin.accessClass, class_))
        for (const Record& record : bin.records)
          if (finder_.compare(section, line, bin.accessClass, record))
            sameValues.push_back(&record);
    if (stores && !class_.isStrong())
      for (Bin& bin : line.bins)
        supersede(bin, section, bytes, sameValues);
    if (history_.contended && current_.values != nullptr)
      commit(section);
  }

  /// Whatever races with an access that a weak store has been held against, races with that store as well.
  static void supersede(Bin& bin, const Section& section, ByteMask bytes, std::span<const Record* const> spared) {
    if ((bin.touched & bytes) == 0)
      return;
    if ((bin.touched & ~bytes) == 0 && spared.empty()) {
      bin.clear();
      return;
    }
    llvm::erase_if(bin.records, [&](Record& record) {
      if (record.section.mayOverlap(section) && !llvm::is_contained(spared, &record))
        record.section.lanes &= ~record.section.lanesWithin(bytes);
      return record.section.lanes == 0;
    });
    if (bin.records.empty())
      bin.clear();
  }

  /// Another host thread that finds the store's record will compare its values with memory, so they must be there
  /// before the line is unlocked. The machine then stores them again.
  void commit(const Section& section) const {
    const machine::StoredValues& values = *current_.values;
    const machine::Slot& first = values.slots.front();
    const bool words = section.size == 4 && values.elementBytes == 4 && first.kind == machine::RowKind::Word;
    const std::uint32_t* row = values.rows.row<std::uint32_t>(first);
    if (words && section.stride == 4 && section.lanes == kAllLanes) {
      std::memcpy(current_.footprint.bytesOf(0), row, kLineBytes);
      return;
    }
    for (const unsigned lane : Lanes(section.lanes)) {
      if (words)
        std::memcpy(current_.footprint.bytesOf(lane), &row[lane], 4);
      else
        values.copy(lane, current_.footprint.bytesOf(lane));
    }
  }

  const CurrentAccess& current_;
  const History& history_;
  const AccessClass class_;
  ConflictFinder finder_;
  Epoch epoch_;
  std::uint64_t base_;
  bool publishes_ = false;
  bool published_ = false;
};

} // namespace

bool checkAccess(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base) {
  return AccessCheck(current, order, history, base).run();
}

} // namespace ptxi::check
