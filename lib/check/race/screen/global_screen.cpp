#include "check/race/screen/global_screen.h"

#include "check/race/screen/late_entry.h"

namespace ptxi::check {
namespace {

constexpr unsigned kWordBytes = ByteSet::kWordBytes;
/// The history of a smaller region takes less room than an empty log.
constexpr std::uint64_t kSmallestScreened = 1024;

constexpr std::uint64_t bytesOfWord(std::uint64_t place, unsigned count) {
  return ~std::uint64_t{0} >> (kWordBytes - count) << place % kWordBytes;
}

/// Calls `visit` with words of a ByteSet and bytes in them, and returns the union of its results. The bytes of two
/// lanes come twice.
template <class Visit>
[[gnu::always_inline]] inline std::uint64_t overWords(const Placement& placement, Visit visit) {
  std::uint64_t result = 0;
  const unsigned lowest = lowestLane(placement.lanes);
  const LaneMask run = placement.lanes >> lowest;
  if (placement.contiguous && (run & (run + 1)) == 0) {
    std::uint64_t place = placement.placeOf(lowest);
    if (run == kAllLanes && placement.size > 1 && place % kWordBytes == 0) {
      for (std::uint64_t i = 0; i < kWarpSize * placement.size / kWordBytes; ++i)
        result |= visit(place / kWordBytes + i, ~std::uint64_t{0});
      return result;
    }
    for (const std::uint64_t end = place + std::uint64_t{placement.size} * std::bit_width(run); place < end;) {
      const auto count = static_cast<unsigned>(std::min(end - place, kWordBytes - place % kWordBytes));
      result |= visit(place / kWordBytes, bytesOfWord(place, count));
      place += count;
    }
    return result;
  }
  // Neighbours often share a word.
  std::uint64_t word = placement.placeOf(lowest) / kWordBytes;
  std::uint64_t gathered = 0;
  for (const unsigned lane : Lanes(placement.uniform ? placement.withTwoLanes() : placement.lanes)) {
    const std::uint64_t place = placement.placeOf(lane);
    const std::uint64_t bytes = bytesOfWord(place, placement.size);
    if (place / kWordBytes != word || (gathered & bytes) != 0)
      result |= visit(std::exchange(word, place / kWordBytes), std::exchange(gathered, 0));
    gathered |= bytes;
  }
  return result | visit(word, gathered);
}

/// The distance from each lane to the next, if it is the same throughout and not negative.
std::optional<std::uint32_t> strideOf(const Placement& placement) {
  if (placement.contiguous || placement.uniform)
    return placement.contiguous ? placement.size : 0;
  const std::array<std::uint32_t, kWarpSize>& offsets = placement.offsets;
  const std::uint32_t stride = offsets[1] - offsets[0];
  if (placement.lanes != kAllLanes || offsets[0] + std::uint64_t{stride} * (kWarpSize - 1) != offsets[kWarpSize - 1])
    return std::nullopt;
  std::uint32_t strays = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    strays |= offsets[lane] ^ (offsets[0] + lane * stride);
  return strays == 0 ? std::optional(stride) : std::nullopt;
}

} // namespace

/// The warp's last access to the same bytes with the same lanes, if it is not far back.
GlobalScreen::Log::Entry* GlobalScreen::Log::findRepeated(const Entry& entry, const Placement& placement,
                                                          std::size_t skipped) {
  constexpr std::size_t kMostLooks = 1024;
  const auto hasSameOffsets = [&](const Entry& earlier) {
    auto offset = offsets_.begin() + earlier.spacing;
    for (const unsigned lane : Lanes(entry.lanes))
      if (*offset++ != placement.offsets[lane])
        return false;
    return true;
  };
  auto earlier = entries_.rbegin() + static_cast<std::ptrdiff_t>(skipped);
  for (std::size_t looks = std::min(entries_.size() - skipped, kMostLooks); looks != 0 && earlier->block == entry.block;
       --looks, ++earlier)
    if (earlier->start == entry.start && earlier->warp == entry.warp && earlier->lanes == entry.lanes &&
        earlier->size == entry.size && earlier->scattered == entry.scattered &&
        (entry.scattered ? hasSameOffsets(*earlier) : earlier->spacing == entry.spacing))
      return &*earlier;
  return nullptr;
}

void GlobalScreen::Log::append(const Entry& entry, const Placement& placement) {
  entries_.push_back(entry);
  bytes_ += sizeof entry;
  for (const unsigned lane : Lanes(entry.scattered ? entry.lanes : 0)) {
    offsets_.push_back(placement.offsets[lane]);
    bytes_ += sizeof(std::uint32_t);
  }
}

void GlobalScreen::Log::overwrite(Entry& earlier, Entry store, LaneMask changed, const Placement& placement) {
  store.overwrites = earlier.stores;
  store.superseded = earlier.own;
  store.supersededLanes = earlier.stores ? changed : store.lanes;
  if (const LaneMask older = earlier.supersededLanes & ~store.supersededLanes; older != 0) {
    // An entry has room for one superseded access.
    if (store.supersededLanes != 0 && !(earlier.overwrites && earlier.superseded == earlier.own))
      return append(store, placement);
    store.overwrites = earlier.overwrites;
    store.superseded = earlier.superseded;
    store.supersededLanes |= older;
  }
  store.spacing = earlier.spacing;
  earlier = store;
}

/// The last entry is a store. It moves to the place of those that it repeats, so that a loop leaves one entry.
void GlobalScreen::Log::dropOlderRepeats(const Placement& placement) {
  for (Entry* older = findRepeated(entries_.back(), placement, 1); older != nullptr;
       older = older == &entries_.back() ? findRepeated(*older, placement, 1) : nullptr) {
    Entry last = entries_.back();
    const std::size_t offsets = last.scattered ? offsets_.size() - last.spacing : 0;
    bytes_ -= sizeof last + offsets * sizeof(std::uint32_t);
    offsets_.resize(offsets_.size() - offsets);
    entries_.pop_back();
    last.spacing = older->spacing;
    *older = last;
  }
}

void GlobalScreen::Log::moveOldestTo(const History& history) {
  using machine::AccessKind;
  const Entry entry = entries_.front();
  entries_.pop_front();
  const unsigned lowest = lowestLane(entry.lanes);
  std::array<std::uint32_t, kWarpSize> offsets{};
  for (const unsigned lane : Lanes(entry.lanes)) {
    offsets[lane] = entry.scattered ? offsets_.front() : (lane - lowest) * entry.spacing;
    if (entry.scattered)
      offsets_.pop_front();
  }
  const auto enter = [&](Occasion occasion, bool stores, LaneMask lanes, LaneMask changed) {
    const auto isSpacedBy = [&](std::uint32_t stride) { return !entry.scattered && entry.spacing == stride; };
    const auto size = static_cast<std::uint32_t>(entry.size);
    enterLate(history, {offsets, entry.start - offsets[lowest], lanes, size, isSpacedBy(size), isSpacedBy(0), false},
              {stores ? AccessKind::Store : AccessKind::Load}, history.launch->sites.op(occasion.site),
              {entry.block, occasion.time, Track(entry.warp)}, {changed});
  };
  enter(entry.superseded, entry.overwrites, entry.supersededLanes, 0);
  enter(entry.own, entry.stores, entry.lanes, entry.supersededLanes);
}

GlobalScreen::GlobalScreen(std::uint64_t bytes)
    : bytes_(bytes), read_(bytes), readAgain_(bytes), written_(bytes), closed_(bytes < kSmallestScreened) {}

GlobalScreen::Log& GlobalScreen::newLog() {
  const std::lock_guard lock(mutex_);
  return *logs_.emplace_back(std::make_unique<Log>());
}

bool GlobalScreen::take(Log& log, const CurrentAccess& current, const Placement& placement, const Epoch& epoch,
                        const History& history) {
  const bool stores = current.access.kind == machine::AccessKind::Store;
  if (current.access.order != machine::Order::Weak || current.access.kind == machine::AccessKind::Atomic ||
      current.ticket != nullptr || current.frees || !placement.isAligned() || !history.launch->sites.has(current.op))
    return false;
  const SpinLock lock(log.locked_, history.contended);
  if (closing_.load(std::memory_order_relaxed))
    return false;

  // The history drops what is read over and over, and a log cannot.
  constexpr std::uint64_t kTimesTheRegion = 6;
  constexpr std::uint64_t kAlwaysAllowed = 256 << 10;
  const std::uint64_t first = placement.placeOf(lowestLane(placement.lanes));
  const bool wasRead = read_.find(first / kWordBytes, bytesOfWord(first, 1)) != 0;
  const bool wasWritten = written_.find(first / kWordBytes, bytesOfWord(first, 1)) != 0;
  const std::uint64_t allowed = kAlwaysAllowed + bytes_ * (wasRead && !stores ? 2 : kTimesTheRegion);
  if (logged_.load(std::memory_order_relaxed) > allowed || log.offsets_.size() >> 31 != 0)
    return false;

  const std::optional<std::uint32_t> stride = strideOf(placement);
  const Log::Entry entry = {.start = first,
                            .warp = epoch.track.warp(),
                            .size = placement.size,
                            .scattered = !stride,
                            .stores = stores,
                            .spacing = stride.value_or(log.offsets_.size()),
                            .lanes = placement.lanes,
                            .block = epoch.block,
                            .own = {current.op.site, epoch.time}};
  const std::uint64_t bytesBefore = log.bytes_;
  if (wasWritten || (stores && wasRead)) {
    Log::Entry* earlier = log.findRepeated(entry, placement);
    if (earlier == nullptr || current.op.instruction().effects->nonCoherent)
      return false;
    if (!stores) {
      log.append(entry, placement);
    } else if (earlier->stores) {
      if (current.values == nullptr)
        return false;
      log.overwrite(*earlier, entry, ByteChanges(current).lanesAmong(placement.lanes), placement);
    } else {
      const AccessSites& sites = history.launch->sites;
      if ((wasWritten && !sites.standsForOthers(sites.op(earlier->own.site))) || !claimAfterOwnLoad(placement, history))
        return false;
      log.overwrite(*earlier, entry, 0, placement);
      if (wasWritten && earlier == &log.entries_.back())
        log.dropOlderRepeats(placement);
    }
  } else {
    if (!claimFirst(placement, stores, history))
      return false;
    log.append(entry, placement);
  }
  count(log, bytesBefore, history);
  if (history.contended && current.values != nullptr)
    landEarly(current, placement.lanes);
  return true;
}

/// Each side sets its own bits before it looks at the other's, so of two host threads at least one notices.
bool GlobalScreen::claimFirst(const Placement& placement, bool stores, const History& history) {
  const bool contended = history.contended;
  Expenses& expenses = *history.expenses;
  if (stores)
    return overWords(placement, [&](std::uint64_t word, std::uint64_t bytes) {
             const std::uint64_t twice = written_.add(word, bytes, contended, expenses);
             return twice | read_.find(word, bytes);
           }) == 0;
  return overWords(placement, [&](std::uint64_t word, std::uint64_t bytes) {
           if (const std::uint64_t twice = read_.add(word, bytes, contended, expenses); twice != 0)
             readAgain_.add(word, twice, contended, expenses);
           return written_.find(word, bytes);
         }) == 0;
}

bool GlobalScreen::claimAfterOwnLoad(const Placement& placement, const History& history) {
  return overWords(placement, [&](std::uint64_t word, std::uint64_t bytes) {
           written_.add(word, bytes, history.contended, *history.expenses);
           return readAgain_.find(word, bytes);
         }) == 0;
}

void GlobalScreen::count(Log& log, std::uint64_t bytesBefore, const History& history) {
  constexpr std::uint64_t kLump = 16 << 10;
  history.expenses->add(static_cast<std::int64_t>(log.bytes_ - bytesBefore));
  if (log.bytes_ >= log.counted_ + kLump)
    logged_.fetch_add(log.bytes_ - std::exchange(log.counted_, log.bytes_), std::memory_order_relaxed);
}

void GlobalScreen::close(const History& history) {
  const std::lock_guard lock(mutex_);
  if (isClosed())
    return;
  closing_ = true;
  for (const std::unique_ptr<Log>& log : logs_) {
    const SpinLock logLock(log->locked_, true);
    history.expenses->add(-static_cast<std::int64_t>(log->bytes_));
    while (!log->entries_.empty())
      log->moveOldestTo(history);
  }
  closed_.store(true, std::memory_order_release);
}

} // namespace ptxi::check
