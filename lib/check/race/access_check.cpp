#include "check/race/access_check.h"

#include "check/race/history/sections.h"
#include "check/race/history/superseding.h"
#include "check/race/history/tenant.h"
#include "check/race/lane_shortcut.h"
#include "check/race/lease_check.h"
#include "check/race/volatile_rules.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using machine::Order;

AccessClass classOf(const CurrentAccess& current, const BlockOrder& order, const History& history) {
  const machine::Access& access = current.access;
  AccessClass result = {.kind = access.kind};
  result.traits = current.ticket != nullptr ? AccessClass::Asynchronous : 0;
  if (access.order == Order::Weak)
    return result;
  const unsigned level = levelOf(scopeOf(access));
  result.strongSize = std::min(access.size, kLineBytes);
  result.level = level >= history.fullLevel ? kScopeCount - 1 : level;
  if (access.order == Order::Volatile) {
    const bool isFlag =
        access.kind == AccessKind::Store && order.fencedLately(current.warp.index, current.footprint.lanes);
    result.traits |= AccessClass::Volatile | (isFlag ? 0 : AccessClass::BareVolatile);
  }
  return result;
}

bool suitsLeases(const CurrentAccess& current, const History& history) {
  return history.tenant != nullptr && current.access.order == Order::Weak &&
         current.access.kind != AccessKind::Atomic && current.ticket == nullptr;
}

/// Cuts an access into sections, and takes each through its line.
class AccessCheck {
public:
  AccessCheck(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base)
      : current_(current), order_(order), history_(history), class_(classOf(current, order, history)),
        finder_(current, order, history, class_), epoch_(epochOf(current, order)), base_(base) {
    if (current.ticket == nullptr && class_.isStrong()) {
      publishes_ = order.publishes(current.warp.index, current.access);
      watchesVolatile_ = history.launch->sites.exchangesVolatileData();
    }
  }

  bool run(const Placement& placement) {
    wantsLeases_ = suitsLeases(current_, history_) && class_.writes() && !placement.uniform && placement.isAligned() &&
                   !fillsItsLines(placement);
    if (isScattered(placement))
      visitScattered(placement);
    else
      forEachSection(placement, [this](std::uint64_t index, const Section& section) { visitLine(index, section); });
    if (worthALease_)
      history_.tenant->tryLease(history_, *worthALease_, epoch_.block, placement.size);
    finder_.report();
    return published_ && current_.ticket == nullptr && !current_.frees;
  }

private:
  using Fate = ConflictFinder::Fate;

  /// The bins take such an access faster than a lease would.
  static bool fillsItsLines(const Placement& placement) {
    const std::uint64_t span = std::min(kWarpSize * placement.size, kLineBytes);
    return placement.contiguous && placement.placeOf(lowestLane(placement.lanes)) % span == 0;
  }

  /// Whether the first section has so few lanes that it saves nothing. Most others then do, too.
  bool isScattered(const Placement& placement) const {
    constexpr unsigned kFewLanes = 3;
    return !placement.contiguous && !placement.uniform && placement.isScalarOrVector() && current_.ticket == nullptr &&
           laneCount(placement.nextSection(placement.lanes).first) <= kFewLanes;
  }

  [[gnu::noinline]] void visitScattered(const Placement& placement) {
    std::array<Line*, kWarpSize> lines;
    for (const unsigned lane : Lanes(placement.lanes))
      lines[lane] = &history_.line(placement.placeOf(lane) / kLineBytes);
    if (history_.spansBlocks)
      prefetch(placement, lines);
    const bool ordinary = !publishes_ && !watchesVolatile_ && !current_.op.instruction().effects->nonCoherent;
    const LaneShortcut shortcut(current_, history_, order_, class_, epoch_);
    for (const unsigned lane : Lanes(placement.lanes)) {
      const std::uint64_t place = placement.placeOf(lane);
      const Section section = Section::ofLane(lane, place % kLineBytes, placement.size);
      if (!ordinary || !takeShortcut(shortcut, *lines[lane], place / kLineBytes, lane, section))
        visitLineOfLane(place / kLineBytes, section);
    }
  }

  [[gnu::always_inline]] bool takeShortcut(const LaneShortcut& shortcut, Line& line, std::uint64_t index, unsigned lane,
                                           const Section& section) {
    const SpinLock lock(line.locked, history_.contended);
    history_.open(line, index);
    if (!shortcut.visit(line, lane, section.origin))
      return false;
    if (wantsLeases_ && Tenant::noteStore(line, section))
      worthALease_ = index;
    published_ |= line.published;
    if (history_.contended && current_.values != nullptr)
      landEarly(current_, section.lanes);
    return true;
  }

  /// A gather misses the cache in every lane, and again at each pointer. This lets the misses overlap.
  /// GCC drops a call of a function that does nothing but prefetch, so this must be inlined.
  [[gnu::always_inline]] void prefetch(const Placement& placement, const std::array<Line*, kWarpSize>& lines) const {
    for (const unsigned lane : Lanes(placement.lanes)) {
      __builtin_prefetch(lines[lane]);
      __builtin_prefetch(&lines[lane]->first.overflow);
      __builtin_prefetch(&lines[lane]->generation);
    }
    if (history_.contended)
      return;
    LaneMask withTables = 0;
    for (const unsigned lane : Lanes(placement.lanes)) {
      const Bin& bin = lines[lane]->first;
      withTables |= bin.overflow ? laneBit(lane) : 0;
      __builtin_prefetch(bin.overflow ? static_cast<const void*>(&bin.overflow->table) : bin.list.end());
    }
    for (const unsigned lane : Lanes(withTables))
      lines[lane]->first.overflow->table.prefetch(placement.placeOf(lane) % kLineBytes);
  }

  [[gnu::noinline]] void visitLineOfLane(std::uint64_t index, const Section& section) { visitLine(index, section); }

  [[gnu::always_inline]] void visitLine(std::uint64_t index, const Section& section) {
    Line& line = history_.line(index);
    const SpinLock lock(line.locked, history_.contended);
    history_.open(line, index);
    if (wantsLeases_ && Tenant::noteStore(line, section))
      worthALease_ = index;
    const ByteMask bytes = section.bytes();
    bool conflicts = class_.kind == AccessKind::Store || watchesVolatile_;
    for (const Bin& bin : line.bins())
      conflicts |= (bin.touched & bytes) != 0 && mayConflict(bin.accessClass, class_);
    const AccessClass entered = conflicts ? compareWithEarlier(index, line, section, bytes) : class_;
    line.published |= publishes_;
    published_ |= line.published;
    history_.enter(line, {entered, {&current_.op, epoch_, section}, bytes, &order_});
  }

  /// Returns the class in which the section is to be kept.
  [[gnu::noinline]] AccessClass compareWithEarlier(std::uint64_t index, Line& line, const Section& section,
                                                   ByteMask bytes) {
    finder_.enterSection(index * kLineBytes - base_);
    const bool stores = class_.kind == AccessKind::Store;
    if (stores && section.stride == 0 && !isOneLane(section.lanes))
      finder_.compareWithin(section, line);
    sparedEpochs_.clear();
    sparedBins_.clear();
    for (Bin& bin : line.bins())
      if ((bin.touched & bytes) != 0 && mayConflict(bin.accessClass, class_))
        compareWithBin(line, bin, section, bytes, false);
    if (!sparedEpochs_.empty() || !sparedBins_.empty())
      for (Bin& bin : line.supersededBins())
        if ((bin.touched & bytes) != 0 && mayConflict(bin.accessClass, class_))
          compareWithBin(line, bin, section, bytes, true);
    if (history_.spansBlocks && class_.isWeakLoad() && current_.op.instruction().effects->nonCoherent)
      noteStaleRead(line, section, bytes);
    AccessClass entered = class_;
    if (watchesVolatile_ && VolatileRules(current_, history_, finder_).check(line, section, bytes))
      entered.traits |= AccessClass::Update;
    if (stores)
      overwrite(line, section, bytes);
    if (history_.contended && current_.values != nullptr)
      landEarly(current_, section.lanes);
    return entered;
  }

  void compareWithBin(const Line& line, Bin& bin, const Section& section, ByteMask bytes, bool superseded) {
    const bool isLong = bin.overflow && bin.isLongNear(section, bytes);
    if (isLong && areMorallyStrong(bin.accessClass, class_))
      return compareWithOwnWarp(line, bin, section, bytes, superseded);
    if (isLong && (superseded ? knowsAll(bin, section) : canPassOver(line, bin, section, bytes)))
      return;
    llvm::SmallVector<const machine::Op*, 2> spent;
    bin.forEachNear(section, bytes, history_.stamps(), [&](const Record& record) {
      const Fate fate = finder_.compare(section, {line, bin.accessClass, record, superseded});
      if (fate == Fate::Spared && (sparedEpochs_.empty() || sparedEpochs_.back() != record.epoch))
        sparedEpochs_.push_back(record.epoch);
      if (fate == Fate::Spared && record.epoch.block != epoch_.block && (line.rewritten & bytes) != 0)
        noteRewritten(section, {line, bin.accessClass, record});
      if (fate == Fate::Spent && !llvm::is_contained(spent, record.op))
        spent.push_back(record.op);
      return !isLong || !finder_.isSatisfied();
    });
    if (!spent.empty())
      bin.eraseWithin(section, bytes, history_.stamps(),
                      [&](const Record& record) { return llvm::is_contained(spent, record.op); });
  }

  /// The section repeats the values of another block's store, and cannot come after what that store has superseded.
  void noteRewritten(Section section, const Earlier& store) {
    section.lanes = section.lanesTouching(store.line.rewritten & store.record.section.bytes());
    finder_.noteOverlap(Race::Cause::SameValueAfterUse, section, store);
  }

  /// Volatile accesses conflict only within a warp, and the warp's own are among the last.
  void compareWithOwnWarp(const Line& line, const Bin& bin, const Section& section, ByteMask bytes, bool superseded) {
    constexpr unsigned kMostLooks = 128;
    unsigned looks = 0;
    bin.forEachNear<Direction::NewestFirst>(section, bytes, history_.stamps(), [&](const Record& record) {
      if (record.epoch.block == epoch_.block && record.epoch.track == epoch_.track)
        finder_.compare(section, {line, bin.accessClass, record, superseded});
      return ++looks < kMostLooks;
    });
  }

  /// Whether it is plain without a look at each record that none of a long bin races with the section.
  bool canPassOver(const Line& line, Bin& bin, const Section& section, ByteMask bytes) {
    if (current_.ticket != nullptr)
      return false;
    if (class_.mayShareValues() && bin.accessClass.mayShareValues() && finder_.changedBytes(section) == 0 &&
        (line.rewritten & bytes) == 0) {
      sparedBins_.push_back(&bin);
      return true;
    }
    // A weak store takes the records away, so it looks at each only once.
    return (class_.kind != AccessKind::Store || class_.isStrong()) && knowsAll(bin, section);
  }

  bool knowsAll(Bin& bin, const Section& section) const {
    return order_.knowsAll(current_.warp.index, section.lanes, bin.summary(history_.stamps()));
  }

  /// The read-only cache is not kept coherent, so no barrier makes a write of the same launch visible through it.
  void noteStaleRead(const Line& line, const Section& section, ByteMask bytes) {
    for (const Bin& bin : line.bins())
      if ((bin.touched & bytes) != 0 && bin.accessClass.writes())
        bin.forEachNear(section, bytes, history_.stamps(), [&](const Record& record) {
          finder_.noteOverlap(Race::Cause::StaleReadOnly, section, {line, bin.accessClass, record});
          return !finder_.isSatisfied() || !bin.overflow;
        });
  }

  void overwrite(Line& line, const Section& section, ByteMask bytes) {
    if (!class_.isStrong() && (current_.ticket != nullptr || current_.frees))
      return supersedeForGood(history_, line, section, bytes);
    const auto changedBytes = [&] {
      const ByteMask changed = finder_.changedBytes(section);
      return changed != 0 && llvm::is_contained(sparedEpochs_, epoch_) ? changed & ~finder_.storedAlready(section)
                                                                       : changed;
    };
    const auto spares = [&](const Record& record) { return llvm::is_contained(sparedEpochs_, record.epoch); };
    const Floors floors = order_.floorsOf(current_.warp.index);
    CheckedStore store = {section, bytes, changedBytes, &floors, {}, sparedBins_};
    if (!sparedEpochs_.empty())
      store.spares = spares;
    if (class_.isStrong())
      noteOverwritten(history_, line, store);
    else
      supersede(history_, line, store);
  }

  const CurrentAccess& current_;
  const BlockOrder& order_;
  const History& history_;
  const AccessClass class_;
  ConflictFinder finder_;
  Epoch epoch_;
  std::uint64_t base_;
  bool publishes_ = false;
  bool published_ = false;
  bool watchesVolatile_ = false;
  bool wantsLeases_ = false;
  std::optional<std::uint64_t> worthALease_; ///< The index of a line.
  /// The stores of the same values that the current section must not supersede.
  llvm::SmallVector<Epoch, 4> sparedEpochs_;
  llvm::SmallVector<const Bin*, 1> sparedBins_;
};

} // namespace

bool checkAccess(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base) {
  Placement placement = Placement::of(current.footprint, base, current.access.size);
  if (suitsLeases(current, history) && history.tenant->hasLeased()) {
    placement.lanes = passLeases(current, order, history, placement);
    if (placement.lanes == 0)
      return false;
    placement.inQuarters &= placement.lanes == current.footprint.lanes;
  }
  return AccessCheck(current, order, history, base).run(placement);
}

} // namespace ptxi::check
