#include "check/race/history/superseding.h"

namespace ptxi::check {
namespace {

constexpr AccessClass kWeakLoad = {machine::AccessKind::Load};
constexpr AccessClass kWeakStore = {machine::AccessKind::Store};

/// A bin's list may be older than its table, which is visited first.
void sortByTime(std::span<Entrant> entrants) {
  if (entrants.size() > 1)
    llvm::stable_sort(entrants,
                      [](const Entrant& a, const Entrant& b) { return a.record.epoch.time < b.record.epoch.time; });
}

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

  /// The loads that have been taken before stand for the weak stores.
  void takeOverwritten(const Bin& bin) {
    const StandIns loads = loads_;
    const bool isWeak = !bin.accessClass.isStrong();
    take(bin, [&](const Record& record) -> LaneMask {
      const Section& section = record.section;
      const ByteMask unread = section.bytes() & store_.bytes & ~(isWeak && loads.mayStandFor(record) ? loads.bytes : 0);
      return unread != 0 ? section.lanesTouching(unread & store_.changedBytes()) : 0;
    });
  }

  void keep() const {
    if (taken_.empty())
      return;
    const ByteMask bytes = all_.bytes & store_.bytes;
    // A strong store leaves earlier loads in place, so a stand-in may be older than it is.
    for (Bin& bin : line_.supersededBins())
      if ((bin.touched & bytes) != 0 && !(bin.accessClass.isStrong() && bin.accessClass.mayShareValues()))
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
      const bool isLoadThatStandsIn =
          bin.accessClass == kWeakLoad && history_.launch->sites.standsForOthers(*record.op);
      if (isLoadThatStandsIn)
        loads_.add(record.section);
      if (isLoadThatStandsIn || bin.accessClass == kWeakStore)
        all_.add(record.section);
      return true;
    });
    if (bin.overflow && !bin.list.empty())
      sortByTime(std::span<Entrant>(taken_).subspan(first));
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
    bin.eraseWithin(section, bytes, history.stamps(), [](const Record&) { return true; });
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
  constexpr AccessClass kOverwritten = {.kind = machine::AccessKind::Store, .traits = AccessClass::Overwritten};
  llvm::SmallVector<Entrant, 8> overwritten;
  for (Bin& bin : line.bins()) {
    if (bin.accessClass != kWeakStore || (bin.touched & store.bytes) == 0 || store.changedBytes() == 0)
      continue;
    Section changing = store.section;
    changing.lanes = changing.lanesTouching(store.changedBytes());
    bin.forEachNear(changing, changing.bytes(), history.stamps(), [&](Record record) {
      record.section.lanes = record.section.lanesTouching(store.changedBytes());
      if (record.section.lanes != 0)
        overwritten.push_back({kOverwritten, record, record.section.bytes()});
      return true;
    });
    // A record of another size may have lanes here that have kept their value. To leave it in place loses nothing.
    bin.eraseWithin(changing, changing.bytes(), history.stamps(),
                    [&](const Record& record) { return record.section.size == changing.size; });
  }
  sortByTime(overwritten);
  for (const Entrant& entrant : overwritten)
    history.enter(line, entrant);
}

} // namespace ptxi::check
