#include "check/race/order/clock.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace ptxi::check {
namespace {

constexpr std::array<BlockId, 8> kSomeBlocks = {0, 1, 2, 3, 5, 64, 0x7fffffff, 0x80000001};
constexpr unsigned kSomeLanes = 4;
constexpr Time kLatest = 6;

/// A clock, and the same as a plain vector: for each block, track and lane, the first time that it does not cover.
struct ModelClock {
  Clock clock;
  std::map<std::tuple<BlockId, Track, unsigned>, Time> times;
};

const std::array<Track, 3>& someTracks() {
  static const std::array tracks = {Track(0), Track(3), Track(0, machine::AsyncTicket())};
  return tracks;
}

ModelClock randomClock(std::mt19937& random) {
  const BlockId block = kSomeBlocks[random() % kSomeBlocks.size()];
  const Time floor = random() % 3;
  const Mark mark = {someTracks()[random() % 3], static_cast<LaneMask>(random() % 16),
                     static_cast<Time>(random() % kLatest)};
  ModelClock model = {Clock(block, floor, std::array{mark})};
  for (const Track track : someTracks())
    for (unsigned lane = 0; lane < kSomeLanes; ++lane)
      model.times[{block, track, lane}] =
          std::max(track.isAsync() ? 0 : floor, track == mark.track && hasLane(mark.lanes, lane) ? mark.before : 0);
  return model;
}

void expectAgreement(ModelClock& model) {
  for (const BlockId block : kSomeBlocks)
    for (const Track track : someTracks())
      for (unsigned lane = 0; lane < kSomeLanes; ++lane) {
        Time covered = 0;
        while (hasLane(model.clock.covers({block, covered, track}), lane))
          ++covered;
        ASSERT_EQ(covered, (model.times[{block, track, lane}]));
      }
}

TEST(Clock, JoinsLikeAPlainVectorClock) {
  std::mt19937 random(1);
  std::vector<ModelClock> models(8);
  for (unsigned round = 0; round < 400; ++round) {
    ModelClock& into = models[random() % models.size()];
    const ModelClock other = random() % 3 == 0 ? models[random() % models.size()] : randomClock(random);
    if (random() % 20 == 0)
      into = {};
    const bool included =
        std::ranges::all_of(other.times, [&](const auto& each) { return each.second <= into.times[each.first]; });
    // A floor says more than marks for the few tracks of the model do.
    ASSERT_TRUE(included || !into.clock.includes(other.clock));
    into.clock |= other.clock;
    ASSERT_TRUE(into.clock.includes(other.clock));
    for (const auto& [key, time] : other.times)
      into.times[key] = std::max(into.times[key], time);
    expectAgreement(into);
  }
}

TEST(Clock, BlocksThatRanAlikeCanStillBeToldApart) {
  std::mt19937 random(2);
  constexpr BlockId kBlocks = 40;
  std::array<std::pair<Clock, std::array<Time, kBlocks>>, 3> models{};
  for (unsigned round = 0; round < 300; ++round) {
    auto& [clock, floors] = models[random() % models.size()];
    const Time floor = 1 + round / 30 + random() % 2;
    for (BlockId block = random() % kBlocks, end = std::min<BlockId>(block + random() % 20, kBlocks); block < end;
         ++block) {
      clock |= Clock(block, floor);
      floors[block] = std::max(floors[block], floor);
    }
    const auto [other, others] = models[random() % models.size()];
    ASSERT_EQ(clock.includes(other), std::ranges::equal(floors, others, std::greater_equal()));
    clock |= other;
    for (BlockId block = 0; block < kBlocks; ++block) {
      floors[block] = std::max(floors[block], others[block]);
      ASSERT_EQ(clock.covers({block, floors[block]}), 0);
      ASSERT_TRUE(floors[block] == 0 || clock.covers({block, floors[block] - 1}) == kAllLanes);
    }
    ASSERT_EQ(clock.covers({kBlocks, 0}), 0);
  }
}

TEST(Clock, EachBlockOfAChainTakesOneNode) {
  Clock::takeBytesOfThisThread();
  std::vector<Clock> chain = {Clock(0, 3)};
  const std::int64_t node = Clock::takeBytesOfThisThread();
  constexpr BlockId kBlocks = 1000;
  for (BlockId block = 1; block < kBlocks; ++block) {
    chain.push_back(chain.back());
    chain.back() |= Clock(block, 3);
  }
  EXPECT_EQ(Clock::takeBytesOfThisThread(), (kBlocks - 1) * node);
  for (BlockId block = 0; block < kBlocks; ++block) {
    ASSERT_EQ(chain[block].covers({block / 2, 2}), kAllLanes);
    ASSERT_TRUE(chain[block].mentions(block));
    ASSERT_FALSE(chain[block].mentions(block + 1));
  }
}

TEST(Clock, AJoinThatAddsNothingMakesNothing) {
  Clock many;
  for (BlockId block = 0; block < 100; ++block)
    many |= Clock(block, 5);
  Clock joined = many;
  joined |= Clock(42, 3);
  EXPECT_TRUE(joined.isSameAs(many));
  joined |= Clock(42, 6);
  EXPECT_FALSE(joined.isSameAs(many));
}

} // namespace
} // namespace ptxi::check
