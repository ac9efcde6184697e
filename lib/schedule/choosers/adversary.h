#pragma once

#include "machine/chooser.h"

#include <random>
#include <unordered_map>

namespace ptxi::schedule {

/// Takes every freedom from one seed. Warps run by priority, which changes at a few points, as in probabilistic
/// concurrency testing. The seed also sets how often each other freedom is taken, from never to always, because some
/// faults need one rare choice and others need the same choice many times over.
class Adversary final : public machine::Chooser {
public:
  explicit Adversary(std::uint64_t seed);

  std::size_t choose(const machine::Choice& choice) override;

private:
  /// In 256ths.
  using Odds = unsigned;

  bool happens(Odds odds) { return random_() % 256 < odds; }
  Odds oneOf(std::initializer_list<Odds> odds) { return odds.begin()[random_() % odds.size()]; }
  std::size_t anyUnusual(Odds odds, std::size_t options) { return happens(odds) ? 1 + random_() % (options - 1) : 0; }

  std::int64_t priorityOf(const machine::Candidate& candidate) const;
  bool isChangePoint(const machine::Op* next);
  std::size_t chooseWarp(const machine::Choice& choice);

  std::mt19937_64 random_;
  std::uint64_t salt_;
  bool ranksBlocks_; ///< All warps of one block outrank those of another.
  Odds preemption_;  ///< At an instruction's first execution; the odds then fall.
  Odds staleness_;
  Odds lateness_;
  Odds eagerness_; ///< Of asynchronous work.
  Odds laneShuffling_;
  unsigned startOrder_; ///< Ascending, descending or random.

  /// The warps that a change point has put above or below all others.
  std::unordered_map<std::uint64_t, std::int64_t> changed_;
  std::int64_t changes_ = 0;
  std::unordered_map<const machine::Op*, std::uint64_t> visits_;
  std::size_t lastOptions_ = 0;
};

} // namespace ptxi::schedule
