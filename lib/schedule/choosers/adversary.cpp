#include "schedule/choosers/adversary.h"

#include "machine/block.h"

namespace ptxi::schedule {
namespace {

/// Above any priority that a warp starts with.
constexpr std::int64_t kTopPriority = std::int64_t{1} << 48;

/// 24 bits of the SplitMix64 finaliser, which gives the same priorities on every host.
std::int64_t scramble(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return static_cast<std::int64_t>((value ^ value >> 31) >> 40);
}

} // namespace

Adversary::Adversary(std::uint64_t seed)
    : random_(seed), salt_(random_()), ranksBlocks_(happens(128)), preemption_(oneOf({8, 32, 64, 128, 128})),
      staleness_(oneOf({16, 64, 128, 224})), lateness_(oneOf({0, 128, 256})), eagerness_(oneOf({0, 16, 128, 256})),
      laneShuffling_(oneOf({0, 32, 128})), startOrder_(random_() % 3) {}

std::int64_t Adversary::priorityOf(const machine::Candidate& candidate) const {
  if (const auto found = changed_.find(candidate.id); found != changed_.end())
    return found->second;
  return (ranksBlocks_ ? scramble(~salt_ + candidate.warp->block->index) << 24 : 0) | scramble(salt_ + candidate.id);
}

/// The odds fall with each visit, so that a run of any length has few change points. Each synchronising instruction
/// has its own count, so that a short window late in a long kernel is still tried.
bool Adversary::isChangePoint(const machine::Op* next) {
  if (next == nullptr || !machine::isEvent(next->detail->semantics.exposure))
    return false;
  const bool plain = next->detail->semantics.exposure == machine::Exposure::PlainAccess;
  const std::uint64_t visits = visits_[plain ? nullptr : next]++;
  constexpr std::uint64_t kHalfLife = 16;
  return random_() % (256 * (kHalfLife + visits)) < preemption_ * kHalfLife;
}

std::size_t Adversary::chooseWarp(const machine::Choice& choice) {
  const bool sameCandidates = std::exchange(lastOptions_, choice.options) == choice.options;
  if (choice.options == 1)
    return 0;
  if (isChangePoint(choice.op)) {
    if (happens(128)) {
      // This may also wake a warp that has yielded, just after the store that it waits for.
      const std::size_t other = (choice.usual + 1 + random_() % (choice.options - 1)) % choice.options;
      changed_[choice.candidates[other].id] = kTopPriority + ++changes_;
      return other;
    }
    changed_[choice.candidates[choice.usual].id] = -++changes_;
  } else if (choice.op != nullptr && sameCandidates) {
    return choice.usual;
  }
  std::size_t best = choice.usual;
  std::int64_t highest = priorityOf(choice.candidates[best]);
  for (std::size_t i = 0; i < choice.options; ++i)
    if (const std::int64_t priority = priorityOf(choice.candidates[i]);
        !choice.candidates[i].yielded && priority > highest) {
      best = i;
      highest = priority;
    }
  return best;
}

std::size_t Adversary::choose(const machine::Choice& choice) {
  using enum machine::Freedom;
  switch (choice.freedom) {
  case Warp: return chooseWarp(choice);
  case NextCluster: return startOrder_ == 0 ? 0 : (startOrder_ == 1 ? choice.options - 1 : random_() % choice.options);
  case Group:
  case FirstLane: return anyUnusual(laneShuffling_, choice.options);
  case Join: return anyUnusual(lateness_, choice.options);
  case Completion: return anyUnusual(eagerness_, choice.options);
  case Overtaking: return anyUnusual(staleness_ / 2, choice.options);
  case ReadFrom:
    if (!happens(staleness_))
      return 0;
    return happens(128) ? choice.options - 1 : 1 + random_() % (choice.options - 1);
  default: return random_() % choice.options;
  }
}

} // namespace ptxi::schedule
