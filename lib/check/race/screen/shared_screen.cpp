#include "check/race/screen/shared_screen.h"

#include "check/race/screen/sequels.h"

namespace ptxi::check {
namespace {

constexpr std::size_t kShortLog = 2048;
constexpr std::size_t kLongLog = 16384;

constexpr machine::AccessKind accessKindOf(Claims::Use use) {
  using enum Claims::Use;
  using machine::AccessKind;
  return use == Update ? AccessKind::Atomic : use == Read || use == Peek ? AccessKind::Load : AccessKind::Store;
}

} // namespace

SharedScreen::Entry::Entry(const Placement& placement, const machine::Op& op, const Epoch& epoch, Use use, Hull hull,
                           Claims::Claimant claimant)
    : LoggedAccess(placement, op, epoch, accessKindOf(use)), hull(hull), claimant(claimant), use(use) {}

SharedScreen::SharedScreen(History& history, TileScreen& tiles, const BlockOrder& order, std::uint64_t sharedBytes,
                           unsigned warps)
    : history_(history), tiles_(tiles), order_(order),
      zoneShift_(std::max<unsigned>(std::bit_width(sharedBytes / 64), 4)),
      usesProxies_(history.launch->sites.usesAsyncProxy()), warpTiles_(warps), copies_(warps) {
  claims_.resize(sharedBytes, warps);
}

void SharedScreen::beginBlock() {
  if (pinned_ != 0 || llvm::any_of(copies_, [](const auto& copies) { return !copies.empty(); }))
    claims_.clear();
  for (std::vector<Entry>& copies : copies_)
    copies.clear();
  asyncReads_.clear();
  log_.clear();
  kept_ = 0;
  pinned_ = ofKept_ = 0;
  aside_ = {};
  beginPhase();
}

void SharedScreen::beginPhase() {
  warpTiles_.beginPhase(surrendered_ != 0);
  claims_.beginPhase(warpTiles_.size());
  if (usesProxies_)
    keepUnfencedWrites();
  else
    log_.clear();
  firstUnclaimed_ = log_.size();
  longestLog_ = log_.size() + kShortLog;
  read_ = updated_ = written_ = changed_ = readAsynchronously_ = unclaimed_ = 0;
  writtenBySize_ = {};
  copied_ = observed_ = {};
  unfenced_ = ofKept_;
  surrendered_ = pinned_;
  if (pinned_ == 0 && aside_.empty())
    ++history_.generation;

  for (const std::vector<Entry>& copies : copies_)
    for (const Entry& copy : copies) {
      written_ |= zonesOf(copy.hull);
      copied_.widen(copy.hull);
    }
  if (asyncReads_.empty())
    return;
  std::pair<Epoch, LaneMask> known;
  llvm::erase_if(asyncReads_, [&](const Entry& read) {
    if (known.first != read.epoch)
      known = {read.epoch, order_.known(0, kAllLanes, read.epoch)};
    const bool over = (read.lanes & ~known.second) == 0;
    readAsynchronously_ |= over ? 0 : zonesOf(read.hull);
    return over;
  });
}

void SharedScreen::keepUnfencedWrites() {
  if (std::exchange(fencedProxies_, false)) {
    kept_ = 0;
    ofKept_ = 0;
  }
  const auto isNeeded = [&](const Entry& entry) {
    if (entry.use == Use::Read || entry.lanes == 0)
      return false;
    // A write over one that is kept must be there to supersede it.
    if ((zonesOf(entry.hull) & ofKept_) != 0)
      return true;
    const auto fenced = [&](Aspect aspect) { return order_.covered(0, kAllLanes, entry.epoch, aspect); };
    return !entry.epoch.track.isAsync() &&
           (entry.lanes & ~fenced(Aspect::Proxied) & ~fenced(Aspect::ProxiedShared)) != 0;
  };
  for (std::size_t i = kept_; i < log_.size(); ++i) {
    if (isNeeded(log_[i])) {
      ofKept_ |= zonesOf(log_[i].hull);
      log_[kept_++] = log_[i];
    }
  }
  log_.erase(log_.begin() + kept_, log_.end());
  firstUnclaimed_ = kept_;
  unclaimed_ = 0;
  if (kept_ > kLongLog / 2)
    makeRoom();
}

void SharedScreen::finishCopies(unsigned warp, LaneMask lanes, std::uint32_t number) {
  llvm::erase_if(copies_[warp], [&](Entry& copy) {
    if (copy.epoch.time <= number && (copy.lanes & lanes) != 0) {
      Entry& done = log_.emplace_back(copy);
      done.lanes &= lanes;
      copy.lanes &= ~lanes;
      warpTiles_.noteAccess(warp);
      claims_.claim(done.placement(), claims_.claimantOf(warp), Use::FinishCopy);
    }
    return copy.lanes == 0;
  });
}

LaneMask SharedScreen::lanesIn(const Placement& placement, Zones zones) const {
  LaneMask lanes = 0;
  for (const unsigned lane : Lanes(placement.lanes))
    lanes |= static_cast<LaneMask>(zones >> (placement.placeOf(lane) >> zoneShift_) & 1) << lane;
  return lanes;
}

LaneMask SharedScreen::take(const Placement& placement, const CurrentAccess& current, const Epoch& epoch, Use use) {
  if (log_.size() >= longestLog_) [[unlikely]]
    makeRoom();
  const Hull hull = Hull::of(placement);
  if (hull.meets(aside_)) [[unlikely]] {
    if (aside_.contains(hull))
      return placement.lanes;
    surrender(zonesOf(std::exchange(aside_, {})), true);
  }
  const Zones zones = zonesOf(hull);
  if ((zones & surrendered_) == 0 && admit(placement, current, epoch, use, hull)) [[likely]]
    return 0;
  if ((zones & surrendered_) != 0 && (zones & ~surrendered_) != 0)
    return takeBesideHistory(placement, current, epoch, use);
  surrender(zones, epoch.track.isAsync());
  return placement.lanes;
}

/// Only some of its zones are surrendered. To surrender the others too would soon leave none.
[[gnu::noinline]] LaneMask SharedScreen::takeBesideHistory(const Placement& placement, const CurrentAccess& current,
                                                           const Epoch& epoch, Use use) {
  const Zones zones = zonesOf(Hull::of(placement));
  const LaneMask judged = lanesIn(placement, surrendered_);
  if (judged != 0)
    surrender(zones & surrendered_, epoch.track.isAsync());
  Placement rest = placement;
  rest.lanes &= ~judged;
  if (rest.lanes == 0 || admit(rest, current, epoch, use, Hull::of(rest)))
    return judged;
  surrender(zones, epoch.track.isAsync());
  return placement.lanes;
}

bool SharedScreen::admit(const Placement& placement, const CurrentAccess& current, const Epoch& epoch, Use use,
                         Hull hull) {
  const Zones zones = zonesOf(hull);
  const unsigned warp = epoch.track.warp();
  const bool reads = use == Use::Read || use == Use::Peek;
  if (use == Use::Update && updated_ != 0 && updateSize_ != placement.size)
    return false;
  if (use == Use::Peek && ((zones & unfenced_) != 0 || asyncReads_.size() >= kLongLog))
    return false;
  if (use == Use::StartCopy && copies_[warp].size() >= kShortLog)
    return false;
  if (!reads && (zones & readAsynchronously_) != 0 && meetsAsyncRead(placement, hull, warp))
    return false;

  const bool alone =
      use != Use::Write && use != Use::StartCopy && (zones & (written_ | (reads ? updated_ : read_))) == 0;
  const Claims::Claimant claimant = claims_.claimantOf(warp);
  warpTiles_.noteAccess(warp);
  StoreTraits traits = {.changed = use == Use::StartCopy ? kAllLanes : 0};
  if (!alone) {
    if ((zones & unclaimed_) != 0)
      makeLateClaims();
    if (const auto [mayRace, latecomers] = claims_.claim(placement, claimant, use); mayRace) {
      if (use != Use::Write || !repeatsValues(placement, current, hull, latecomers))
        return false;
      traits.sparesFrom = order_.floorsOf(warp).ofBlock;
    } else if (latecomers != 0 && !noteChanges(placement, current, hull, traits)) {
      return false;
    }
  }
  if (use == Use::Write)
    writtenBySize_[std::countr_zero(placement.size)] |= zones;
  else if (use != Use::Peek)
    (use == Use::StartCopy ? copied_ : observed_).widen(hull);
  (use == Use::Peek ? readAsynchronously_ : reads ? read_ : use == Use::Update ? updated_ : written_) |= zones;
  if (use == Use::Update)
    updateSize_ = placement.size;
  if (use == Use::Write || use == Use::Update)
    unfenced_ |= zones;
  if (alone && use != Use::Peek)
    unclaimed_ |= zones;
  std::vector<Entry>& entries = use == Use::Peek ? asyncReads_ : use == Use::StartCopy ? copies_[warp] : log_;
  entries.emplace_back(placement, current.op, epoch, use, hull, alone ? claimant : 0).traits = traits;
  return true;
}

/// For a store that follows other accesses to its bytes. Returns false if a mask of lanes cannot say which earlier
/// stores it overwrites with other values, because they may be narrower than it is.
bool SharedScreen::noteChanges(const Placement& placement, const CurrentAccess& current, Hull hull,
                               StoreTraits& traits) {
  if (followsLoad(placement))
    return true;
  traits.changed = current.values != nullptr ? ByteChanges(current).lanesAmong(placement.lanes) : kAllLanes;
  if (traits.changed == 0)
    return true;
  observed_.widen(hull);
  changed_ |= zonesOf(hull);
  return llvm::none_of(std::span(writtenBySize_).first(std::countr_zero(placement.size)),
                       [zones = zonesOf(hull)](Zones narrower) { return (narrower & zones) != 0; });
}

/// Such a load stands for all earlier stores, whatever their values.
bool SharedScreen::followsLoad(const Placement& placement) const {
  if (log_.size() == kept_)
    return false;
  const Entry& last = log_.back();
  return last.use == Use::Read && last.lanes == placement.lanes && last.size == placement.size &&
         last.start == placement.start && last.offsets == placement.offsets &&
         history_.launch->sites.standsForOthers(*last.op);
}

/// Triton has every thread that holds a copy of a value store it. Claims cannot tell a thread's store from its store
/// and a load, so the bytes must have seen nothing but stores of this value.
[[gnu::noinline]] bool SharedScreen::repeatsValues(const Placement& placement, const CurrentAccess& current, Hull hull,
                                                   LaneMask latecomers) {
  if (((zonesOf(hull) & (read_ | updated_ | changed_)) != 0 && hull.meets(observed_)) || hull.meets(copied_) ||
      current.values == nullptr)
    return false;
  const std::optional<SharedPlaces> places = findSharedPlaces(current, placement.lanes, latecomers);
  if (places)
    claims_.share(placement, claims_.claimantOf(current.warp.index), *places);
  return places.has_value();
}

bool SharedScreen::meetsAsyncRead(const Placement& placement, Hull hull, unsigned warp) const {
  return llvm::any_of(asyncReads_, [&](const Entry& read) {
    return read.hull.meets(hull) && (read.lanes & ~order_.known(warp, placement.lanes, read.epoch)) != 0;
  });
}

/// These cannot fail, since the zones of each entry had seen only its own kind.
void SharedScreen::makeLateClaims() {
  for (; firstUnclaimed_ < log_.size(); ++firstUnclaimed_)
    if (Entry& entry = log_[firstUnclaimed_]; entry.claimant != 0 && entry.lanes != 0)
      claims_.claim(entry.placement(), std::exchange(entry.claimant, 0), entry.use);
  unclaimed_ = 0;
}

void SharedScreen::surrender(const Placement& placement, bool asynchronous) {
  const Hull hull = Hull::of(placement);
  if (!aside_.contains(hull) && !((asynchronous || usesProxies_) && setAside(hull)))
    surrender(zonesOf(hull), asynchronous);
}

/// Compilers put mbarriers next to the scratch memory of reductions. Returns false if it has done nothing.
bool SharedScreen::setAside(Hull hull) {
  constexpr std::uint32_t kMostBytes = 256;
  hull.widen(aside_);
  if (hull.last - hull.first >= kMostBytes || (zonesOf(hull) & surrendered_) != 0 || hull.meets(copied_))
    return false;
  const auto meets = [&](const Entry& entry) { return entry.lanes != 0 && entry.hull.meets(hull); };
  const auto straddles = [&](const Entry& entry) { return meets(entry) && !hull.contains(entry.hull); };
  if (llvm::any_of(asyncReads_, meets) || llvm::any_of(log_, straddles))
    return false;
  for (Entry& entry : llvm::make_filter_range(log_, meets))
    enter(entry, entry.placement());
  aside_ = hull;
  return true;
}

void SharedScreen::surrender(Zones zones, bool forGood) {
  pinned_ |= forGood || usesProxies_ ? zones : 0;
  const Zones fresh = zones & ~surrendered_;
  surrendered_ |= zones;
  if ((fresh & (read_ | updated_ | written_ | readAsynchronously_ | ofKept_)) == 0)
    return;
  enter(log_, fresh);
  pinned_ |= enter(asyncReads_, fresh);
  for (std::vector<Entry>& copies : copies_)
    pinned_ |= enter(copies, fresh);
}

SharedScreen::Zones SharedScreen::enter(std::vector<Entry>& entries, Zones zones) const {
  Zones entered = 0;
  for (Entry& entry : entries) {
    const Zones own = zonesOf(entry.hull);
    if ((own & zones) == 0)
      continue;
    Placement part = entry.placement();
    part.lanes = (own & ~zones) == 0 ? entry.lanes : lanesIn(part, zones);
    if (part.lanes == 0)
      continue;
    enter(entry, part);
    entered |= own & zones;
  }
  return entered;
}

void SharedScreen::enter(Entry& entry, const Placement& part) const {
  if (entry.kind != machine::AccessKind::Load)
    tiles_.beforeWrite(entry.epoch.track.warp(), nullptr, part, entry.epoch);
  entry.enter(history_, part.lanes);
}

/// A loop without barriers would make the log as long as its run.
[[gnu::noinline]] void SharedScreen::makeRoom() {
  if (written_ == 0 && kept_ == 0 && log_.size() < kLongLog) { // Nothing could be dropped.
    longestLog_ = kLongLog;
    return;
  }
  makeLateClaims();
  dropOverwritten();
  if (log_.size() > kLongLog / 2) {
    // The claims stay, so the zones can go on being screened.
    const Zones entered = enter(log_, ~Zones{0});
    log_.clear();
    kept_ = 0;
    if (usesProxies_)
      surrender(entered, true);
  }
  firstUnclaimed_ = log_.size();
  longestLog_ = log_.size() + std::max(log_.size(), kShortLog);
}

void SharedScreen::dropOverwritten() {
  Sequels sequels(history_.launch->sites, claims_.granuleCount(), claims_.granuleShift());
  for (Entry& entry : llvm::reverse(log_))
    entry.lanes = sequels.pass(entry);
  const auto isEmpty = [](const Entry& entry) { return entry.lanes == 0; };
  kept_ -= std::count_if(log_.begin(), log_.begin() + kept_, isEmpty);
  llvm::erase_if(log_, isEmpty);
}

} // namespace ptxi::check
