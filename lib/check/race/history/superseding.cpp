#include "check/race/history/superseding.h"

namespace ptxi::check {
namespace {

constexpr AccessClass kWeakLoad = {machine::AccessKind::Load};
constexpr AccessClass kWeakStore = {machine::AccessKind::Store};

bool anyRecord(const Record& /*record*/) { return true; }

/// Weak accesses that came after the earlier ones on their bytes, and so race with any store that those race with.
struct StandIns {
  void add(const Section& section) {
    bytes |= section.bytes();
    widest = std::max<unsigned>(widest, section.size);
  }
  /// A narrower access may be the later one, since a store leaves the records that are wider than itself in place.
  bool mayStandFor(const Record& record) const { return record.section.size >= widest; }

  ByteMask bytes = 0;
  unsigned widest = 0;
};

/// Gathers the records that a store of the same values as this one would have to come after.
class Keeper {
public:
  Keeper(const History& history, Line& line, const CheckedStore& store)
      : history_(history), line_(line), store_(store) {}

  void takeAllWithin(const Bin& bin) {
    take(bin, [&](const Record& record) { return record.section.lanesWithin(store_.bytes); });
  }

  /// Call it after all loads have been taken.
  void takeOverwritten(const Bin& bin) {
    const StandIns loads = loads_;
    const bool isWeak = !bin.accessClass.isStrong();
    take(bin, [&](const Record& record) -> LaneMask {
      const Section& section = record.section;
      const ByteMask unread = section.bytes() & store_.bytes & ~(isWeak && loads.mayStandFor(record) ? loads.bytes : 0);
      if (unread == 0)
        return 0;
      const LaneMask overwritten = section.lanes & ~section.lanesWithin(~(unread & store_.changedBytes()));
      return isWeak ? overwritten : overwritten & section.lanesWithin(store_.bytes);
    });
  }

  void keep() const {
    for (Bin& bin : line_.supersededBins())
      if (const ByteMask bytes = all_.bytes & store_.bytes; (bin.touched & bytes) != 0)
        bin.eraseWithin(store_.section, bytes, history_.stamps(),
                        [&](const Record& record) { return all_.mayStandFor(record); });
    for (const Entrant& entrant : taken_)
      history_.enterSuperseded(line_, entrant, store_.floors);
  }

private:
  template <class LanesOf>
  void take(const Bin& bin, LanesOf lanesOf) {
    const std::size_t first = taken_.size();
    bin.forEachNear(store_.section, store_.bytes, history_.stamps(), [&](Record record) {
      record.section.lanes = lanesOf(record);
      if (record.section.lanes == 0)
        return true;
      taken_.push_back({bin.accessClass, record, record.section.bytes()});
      if (bin.accessClass == kWeakLoad)
        loads_.add(record.section);
      if (bin.accessClass == kWeakLoad || bin.accessClass == kWeakStore)
        all_.add(record.section);
      return true;
    });
    // The list may be older than the table that came before it.
    if (bin.overflow && !bin.list.empty() && taken_.size() > first + 1)
      std::stable_sort(taken_.begin() + first, taken_.end(),
                       [](const Entrant& a, const Entrant& b) { return a.record.epoch.time < b.record.epoch.time; });
  }

  const History& history_;
  Line& line_;
  const CheckedStore& store_;
  llvm::SmallVector<Entrant, 8> taken_;
  StandIns loads_;
  StandIns all_;
};

void erase(const History& history, Bin& bin, const Section& section, ByteMask bytes) {
  if ((bin.touched & ~bytes) == 0)
    bin.clear();
  else
    bin.eraseWithin(section, bytes, history.stamps(), anyRecord);
}

} // namespace

void supersede(const History& history, Line& line, const CheckedStore& store) {
  llvm::SmallVector<Bin*, 4> ofStores;
  Keeper keeper(history, line, store);
  for (Bin& bin : line.bins()) {
    if ((bin.touched & store.bytes) == 0 || llvm::is_contained(store.sparedBins, &bin))
      continue;
    if (bin.accessClass.mayShareValues()) {
      ofStores.push_back(&bin);
    } else {
      keeper.takeAllWithin(bin);
      erase(history, bin, store.section, store.bytes);
    }
  }
  for (Bin* bin : ofStores) {
    keeper.takeOverwritten(*bin);
    if (!store.spares) {
      erase(history, *bin, store.section, store.bytes);
      continue;
    }
    bin->eraseWithin(store.section, store.bytes, history.stamps(),
                     [&](const Record& record) { return !store.spares(record); });
  }
  keeper.keep();
}

void supersedeForGood(const History& history, Line& line, const Section& section, ByteMask bytes) {
  for (const BinChain<Bin> bins : {line.bins(), line.supersededBins()})
    for (Bin& bin : bins)
      if ((bin.touched & bytes) != 0)
        erase(history, bin, section, bytes);
}

void noteOverwritten(const History& history, Line& line, const CheckedStore& store) {
  for (const Bin& bin : line.bins())
    if (bin.accessClass == kWeakStore && (bin.touched & store.bytes) != 0) {
      Keeper keeper(history, line, store);
      keeper.takeOverwritten(bin);
      keeper.keep();
    }
}

} // namespace ptxi::check
