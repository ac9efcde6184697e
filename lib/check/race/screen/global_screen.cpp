#include "check/race/screen/global_screen.h"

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
std::uint64_t overWords(const Placement& placement, Visit visit) {
  std::uint64_t result = 0;
  const unsigned lowest = lowestLane(placement.lanes);
  const LaneMask run = placement.lanes >> lowest;
  if (placement.contiguous && (run & (run + 1)) == 0) {
    std::uint64_t place = placement.placeOf(lowest);
    for (const std::uint64_t end = place + std::uint64_t{placement.size} * std::bit_width(run); place < end;) {
      const auto count = static_cast<unsigned>(std::min(end - place, kWordBytes - place % kWordBytes));
      result |= visit(place / kWordBytes, bytesOfWord(place, count));
      place += count;
    }
    return result;
  }
  for (const unsigned lane : Lanes(placement.uniform ? placement.withTwoLanes() : placement.lanes)) {
    const std::uint64_t place = placement.placeOf(lane);
    result |= visit(place / kWordBytes, bytesOfWord(place, placement.size));
  }
  return result;
}

bool hasFirstByte(const ByteSet& set, const Placement& placement) {
  const std::uint64_t place = placement.placeOf(lowestLane(placement.lanes));
  return set.find(place / kWordBytes, bytesOfWord(place, 1)) != 0;
}

} // namespace

/// The warp's last access to the same bytes with the same lanes, if it is not far back.
GlobalScreen::Log::Entry* GlobalScreen::Log::findRepeated(const Entry& entry, const Placement& placement) {
  constexpr std::size_t kMostLooks = 1024;
  const auto hasSameOffsets = [&](const Entry& earlier) {
    auto offset = offsets_.begin() + earlier.firstOffset;
    for (const unsigned lane : Lanes(entry.lanes))
      if (*offset++ != placement.offsets[lane])
        return false;
    return true;
  };
  auto earlier = entries_.rbegin();
  for (std::size_t looks = std::min(entries_.size(), kMostLooks); looks != 0 && earlier->block == entry.block;
       --looks, ++earlier)
    if (earlier->start == entry.start && earlier->warp == entry.warp && earlier->lanes == entry.lanes &&
        earlier->size == entry.size && earlier->shape == entry.shape &&
        (entry.shape != Shape::Scattered || hasSameOffsets(*earlier)))
      return &*earlier;
  return nullptr;
}

GlobalScreen::GlobalScreen(std::uint64_t bytes)
    : bytes_(bytes), read_(bytes), readAgain_(bytes), written_(bytes), closed_(bytes < kSmallestScreened) {}

GlobalScreen::Log& GlobalScreen::newLog() {
  const std::lock_guard lock(mutex_);
  return *logs_.emplace_back(std::make_unique<Log>());
}

bool GlobalScreen::take(Log& log, const CurrentAccess& current, const Placement& placement, const Epoch& epoch,
                        const History& history) {
  using enum Log::Shape;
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
  const bool wasRead = hasFirstByte(read_, placement);
  const bool wasWritten = hasFirstByte(written_, placement);
  const std::uint64_t allowed = kAlwaysAllowed + bytes_ * (wasRead && !stores ? 2 : kTimesTheRegion);
  if (logged_.load(std::memory_order_relaxed) > allowed || log.offsets_.size() >> 31 != 0)
    return false;

  const Log::Shape shape = placement.contiguous ? Contiguous : placement.uniform ? Uniform : Scattered;
  const Log::Entry entry = {.start =
                                shape == Scattered ? placement.start : placement.placeOf(lowestLane(placement.lanes)),
                            .firstOffset = static_cast<std::uint32_t>(log.offsets_.size()),
                            .lanes = placement.lanes,
                            .site = current.op.site,
                            .block = epoch.block,
                            .time = epoch.time,
                            .warp = static_cast<std::uint8_t>(epoch.track.warp()),
                            .size = static_cast<std::uint8_t>(placement.size),
                            .shape = shape,
                            .stores = stores,
                            .rewrites = false};
  if (wasWritten || (stores && wasRead)) {
    Log::Entry* earlier = log.findRepeated(entry, placement);
    if (earlier == nullptr || current.op.instruction().effects->nonCoherent)
      return false;
    if (!stores)
      append(log, entry, placement, history);
    else if (!takeRepeat(*earlier, entry, placement, history))
      return false;
  } else {
    if (!claimFirst(placement, stores, history))
      return false;
    append(log, entry, placement, history);
  }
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

/// A store takes the place of its threads' earlier access.
bool GlobalScreen::takeRepeat(Log::Entry& earlier, Log::Entry entry, const Placement& placement,
                              const History& history) {
  // After a first store, Line::rewritten depends on the values.
  if (earlier.stores && !earlier.rewrites)
    return false;
  const std::uint64_t shared = overWords(placement, [&](std::uint64_t word, std::uint64_t bytes) {
    written_.add(word, bytes, history.contended, *history.expenses);
    return readAgain_.find(word, bytes);
  });
  if (shared != 0)
    return false;
  entry.firstOffset = earlier.firstOffset;
  entry.rewrites = true;
  earlier = entry;
  return true;
}

void GlobalScreen::append(Log& log, const Log::Entry& entry, const Placement& placement, const History& history) {
  std::uint64_t bytes = sizeof entry;
  log.entries_.push_back(entry);
  for (const unsigned lane : Lanes(entry.shape == Log::Shape::Scattered ? entry.lanes : 0)) {
    log.offsets_.push_back(placement.offsets[lane]);
    bytes += sizeof(std::uint32_t);
  }
  history.expenses->add(bytes);
  constexpr std::uint64_t kLump = 16 << 10;
  if (log.uncounted_ += bytes; log.uncounted_ >= kLump)
    logged_.fetch_add(std::exchange(log.uncounted_, 0), std::memory_order_relaxed);
}

void GlobalScreen::close(const History& history) {
  using enum Log::Shape;
  const std::lock_guard lock(mutex_);
  if (isClosed())
    return;
  closing_ = true;
  for (const std::unique_ptr<Log>& log : logs_) {
    const SpinLock logLock(log->locked_, true);
    history.expenses->add(-static_cast<std::int64_t>(log->bytes()));
    for (; !log->entries_.empty(); log->entries_.pop_front()) {
      const Log::Entry& entry = log->entries_.front();
      std::array<std::uint32_t, kWarpSize> offsets{};
      for (const unsigned lane : Lanes(entry.lanes)) {
        if (entry.shape == Contiguous) {
          offsets[lane] = (lane - lowestLane(entry.lanes)) * entry.size;
        } else if (entry.shape == Scattered) {
          offsets[lane] = log->offsets_.front();
          log->offsets_.pop_front();
        }
      }
      history.enterLate(
          {offsets, entry.start, entry.lanes, entry.size, entry.shape == Contiguous, entry.shape == Uniform, false},
          {entry.stores ? machine::AccessKind::Store : machine::AccessKind::Load}, history.launch->sites.op(entry.site),
          {entry.block, entry.time, Track(entry.warp)}, entry.rewrites);
    }
  }
  closed_.store(true, std::memory_order_release);
}

} // namespace ptxi::check
