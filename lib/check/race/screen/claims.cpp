#include "check/race/screen/claims.h"

#include "support/processor.h"

namespace ptxi::check {
namespace {

/// The last thread to touch a granule, these flags, and the interval.
using Tag = std::uint32_t;
using ClaimUse = Claims::Use;
using Outcome = Claims::Outcome;

constexpr Tag kLaneField = 0x1f;
constexpr unsigned kWarpShift = 5;
constexpr Tag kWarpField = 0x3f << kWarpShift;
/// Other lanes of the warp have read it in this interval, or with kWrittenNow, stored the same value.
constexpr Tag kSeveralLanes = 1 << 11;
constexpr Tag kWrittenNow = 1 << 12;
/// The warp has written it in an earlier interval of the phase.
constexpr Tag kWrittenEarlier = 1 << 13;
/// It belongs to no one warp: several have read it. With kWrittenNow they have updated it, and with kWrittenEarlier
/// stored one value.
constexpr Tag kCrowd = 1 << 14;
constexpr Tag kInterval = 1 << 15;
constexpr Tag kWritten = kWrittenNow | kWrittenEarlier;
/// No phase ever leaves this behind.
constexpr Tag kInFlight = 0xffffffff;
constexpr Tag kLastInterval = kInFlight - 2 * kInterval + 1;

struct Phase {
  Tag start;
  /// Tags that differ in these are of threads that no barrier of the phase orders.
  Tag ownerFields;
};

/// Returns the granule's next tag, and sets bits of `alarm` if the access may race. It has no branches, so that a row
/// of granules takes a few vector instructions.
template <ClaimUse Use>
[[gnu::always_inline]] inline Tag nextTag(Tag old, Tag own, Phase phase, Tag& alarm) {
  const Tag phaseStart = phase.start;
  const auto where = [](bool condition) { return Tag{0} - Tag{condition}; };
  const Tag current = where(old >= phaseStart);
  const Tag differences = old ^ own;
  const Tag foreign = where((differences & phase.ownerFields) != 0);
  const Tag sameInterval = where(differences < kInterval);
  if constexpr (Use == ClaimUse::Read) {
    const Tag otherLane = sameInterval & where((differences & (kLaneField | kSeveralLanes)) != 0);
    alarm |= current & old & ((foreign & kWritten) | (otherLane & kWrittenNow));
    const Tag ofWarp = (sameInterval & (old | (otherLane & kSeveralLanes))) |
                       (~sameInterval & (own | (where((old & kWritten) != 0) & kWrittenEarlier)));
    return (~current & own) | (current & ((foreign & (phaseStart | kCrowd)) | (~foreign & ofWarp)));
  } else if constexpr (Use == ClaimUse::Update) {
    const Tag updated = phaseStart | kCrowd | kWrittenNow;
    alarm |= current & (old ^ updated);
    return updated;
  } else if constexpr (Use == ClaimUse::Peek) {
    alarm |= current & old & kWritten;
    return old;
  } else if constexpr (Use == ClaimUse::FinishCopy) {
    return own | kWrittenNow;
  } else {
    alarm |= current & (foreign | (sameInterval & differences & (kLaneField | kSeveralLanes)));
    return Use == ClaimUse::Write ? own | kWrittenNow : kInFlight;
  }
}

struct Claiming {
  const Placement& placement;
  Tag* tags;
  unsigned shift;
  Tag claimant;
  Phase phase;
};

/// For the whole warp in one piece.
template <ClaimUse Use>
inline Outcome claimRow(const Claiming& claim) {
  const unsigned spread = std::countr_zero(claim.placement.size) - claim.shift;
  Tag* const tags = claim.tags + (claim.placement.placeOf(0) >> claim.shift);
  const Tag claimant = claim.claimant;
  const Phase phase = claim.phase;
  Tag alarm = 0;
  Tag newest = 0;
  for (std::size_t first = 0; first < kWarpSize << spread; first += kWarpSize)
    for (unsigned i = 0; i < kWarpSize; ++i) {
      newest = Use == ClaimUse::Write ? std::max(newest, tags[first + i]) : 0;
      tags[first + i] = nextTag<Use>(tags[first + i], claimant + ((Tag(first) + i) >> spread), phase, alarm);
    }
  return {alarm != 0, newest >= phase.start ? kAllLanes : 0};
}

/// A lane sees the claims of those before it, so two on one granule are noticed.
template <ClaimUse Use, bool OneGranule>
inline Outcome claimLanes(const Claiming& claim, LaneMask lanes) {
  const unsigned shift = claim.shift;
  const unsigned count = OneGranule ? 1 : claim.placement.size >> shift;
  const std::uint32_t start = claim.placement.start;
  const std::uint32_t* const offsets = claim.placement.offsets.data();
  Tag* const all = claim.tags;
  const Tag claimant = claim.claimant;
  const Phase phase = claim.phase;
  Tag alarm = 0;
  LaneMask latecomers = 0;
  for (const unsigned lane : Lanes(lanes)) {
    Tag* const tags = all + ((start + offsets[lane]) >> shift);
    const Tag own = claimant + lane;
    for (unsigned i = 0; i < count; ++i) {
      // Most granules are free, or this thread's to do with as it likes.
      if (Use <= ClaimUse::Write && tags[i] < phase.start) {
        tags[i] = Use == ClaimUse::Write ? own | kWrittenNow : own;
        continue;
      }
      latecomers |= Use == ClaimUse::Write ? laneBit(lane) : 0;
      if (Use > ClaimUse::Write || tags[i] != (own | kWrittenNow))
        tags[i] = nextTag<Use>(tags[i], own, phase, alarm);
    }
  }
  return {alarm != 0, latecomers};
}

/// For a whole warp with one granule a lane. It pays where the granules are neither free nor the thread's own, as after
/// a barrier of the warp.
template <ClaimUse Use>
inline Outcome claimAtOnce(const Claiming& claim) {
  Tag* const tags = claim.tags;
  const Tag claimant = claim.claimant;
  const Phase phase = claim.phase;
  std::array<std::uint32_t, kWarpSize> granules;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    granules[lane] = (static_cast<std::uint32_t>(claim.placement.start) + claim.placement.offsets[lane]) >> claim.shift;
  std::array<Tag, kWarpSize> old;
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    old[lane] = Use == ClaimUse::Write ? std::exchange(tags[granules[lane]], (claimant + lane) | kWrittenNow)
                                       : tags[granules[lane]];
  Tag alarm = 0;
  std::array<Tag, kWarpSize> next;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    next[lane] = nextTag<Use>(old[lane], claimant + lane, phase, alarm);
  for (unsigned lane = 0; Use != ClaimUse::Write && lane < kWarpSize; ++lane) {
    Tag& tag = tags[granules[lane]];
    if (tag != old[lane]) [[unlikely]]
      next[lane] = nextTag<Use>(tag, claimant + lane, phase, alarm);
    tag = next[lane];
  }
  LaneMask latecomers = 0;
  for (unsigned lane = 0; Use == ClaimUse::Write && lane < kWarpSize; ++lane)
    latecomers |= machine::kLaneBitsAs<Tag>[lane] & -Tag{old[lane] >= phase.start};
  return {alarm != 0, latecomers};
}

/// Whether each lane of a whole warp has one granule, which it has written in this interval, as a private counter is.
inline bool ownsAll(const Claiming& claim) {
  const Tag* const tags = claim.tags;
  const std::uint32_t* const offsets = claim.placement.offsets.data();
  const std::uint32_t start = claim.placement.start;
  const unsigned shift = claim.shift;
  const Tag written = claim.claimant | kWrittenNow;
  const auto difference = [=](unsigned lane) { return (tags[(start + offsets[lane]) >> shift] - lane) ^ written; };
  if (difference(0) != 0)
    return false;
  Tag differences = 0;
#pragma GCC unroll 31
  for (unsigned lane = 1; lane < kWarpSize; ++lane)
    differences |= difference(lane);
  return differences == 0;
}

template <ClaimUse Use>
inline Outcome claimFor(const Claiming& claim) {
  const Placement& placement = claim.placement;
  if (placement.contiguous && placement.lanes == kAllLanes)
    return claimRow<Use>(claim);
  const LaneMask lanes = placement.uniform ? placement.withTwoLanes() : placement.lanes;
  if constexpr (Use <= ClaimUse::Write) {
    const bool isRowOfGranules = lanes == kAllLanes && placement.size >> claim.shift == 1;
    if (isRowOfGranules && ownsAll(claim))
      return {false, Use == ClaimUse::Write ? kAllLanes : 0};
    if (isRowOfGranules && claim.claimant - claim.phase.start >= kInterval)
      return claimAtOnce<Use>(claim);
  }
  return placement.size >> claim.shift == 1 ? claimLanes<Use, true>(claim, lanes)
                                            : claimLanes<Use, false>(claim, lanes);
}

inline Outcome claimAny(const Claiming& claim, ClaimUse use) {
  using enum Claims::Use;
  switch (use) {
  case Read: return claimFor<Read>(claim);
  case Write: return claimFor<Write>(claim);
  case Update: return claimFor<Update>(claim);
  case StartCopy: return claimFor<StartCopy>(claim);
  case FinishCopy: return claimFor<FinishCopy>(claim);
  case Peek: break;
  }
  return claimFor<Peek>(claim);
}

PTXI_AVX2 Outcome claimWithAvx2(const Claiming& claim, ClaimUse use) { return claimAny(claim, use); }

} // namespace

void Claims::resize(std::uint64_t sharedBytes, unsigned warps) {
  bytes_ = sharedBytes;
  claimants_.resize(warps);
}

void Claims::beginPhase(unsigned tileLanes) {
  tileLanes_ = tileLanes;
  phaseStart_ = (std::ranges::max(claimants_) & -kInterval) + kInterval;
  if (phaseStart_ > kLastInterval / 2) [[unlikely]] {
    std::ranges::replace_if(
        tags_, [](Tag tag) { return tag != kInFlight; }, 0);
    phaseStart_ = kInterval;
  }
  for (unsigned warp = 0; warp < claimants_.size(); ++warp)
    claimants_[warp] = phaseStart_ | warp << kWarpShift;
}

void Claims::beginInterval(unsigned warp) {
  // A warp that runs out of intervals only raises more alarms.
  if (claimants_[warp] < kLastInterval - kInterval)
    claimants_[warp] += kInterval;
}

void Claims::clear() { std::ranges::fill(tags_, 0); }

Outcome Claims::claim(const Placement& placement, Claimant claimant, Use use) {
  static const bool avx2 = useAvx2();
  if (placement.size >> shift_ == 0 || tags_.empty()) [[unlikely]]
    refine(std::countr_zero(placement.size));
  const Claiming claim = {
      placement, tags_.data(), shift_, claimant, {phaseStart_, kWarpField | kCrowd | (kLaneField & -tileLanes_)}};
  return avx2 ? claimWithAvx2(claim, use) : claimAny(claim, use);
}

void Claims::share(const Placement& placement, Claimant claimant, SharedPlaces places) {
  for (const unsigned lane : Lanes(places.withEarlier | places.amongLanes))
    std::fill_n(&tags_[placement.placeOf(lane) >> shift_], placement.size >> shift_,
                hasLane(places.amongLanes, lane) && tileLanes_ == kWarpSize
                    ? (claimant + lane) | kSeveralLanes | kWrittenNow
                    : phaseStart_ | kCrowd | kWrittenEarlier);
}

void Claims::refine(unsigned shift) {
  std::vector<Tag> finer((bytes_ >> shift) + 1);
  for (std::size_t granule = 0; !tags_.empty() && granule < finer.size(); ++granule)
    finer[granule] = tags_[granule >> (shift_ - shift)];
  tags_ = std::move(finer);
  shift_ = shift;
}

} // namespace ptxi::check
