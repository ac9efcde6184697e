// Votes, matches and reductions among the lanes of a warp.
#include "isa/memory/reduction.h"
#include "isa/sync/collective.h"
#include "isa/table/families.h"
#include "machine/grid.h"
#include "machine/warp/definedness.h"
#include "numeric/format.h"
#include "support/vectorised.h"

#include <algorithm>
#include <numeric>

namespace ptxi::isa {
namespace {

/// For results that depend on everyone's contribution: one undefined contribution spoils them all.
void shareDefinedness(Parties parties) {
  machine::Undefined undefined;
  for (const Party& party : parties)
    for (const unsigned lane : Lanes(undefinedLanes(*party.rows.frame, party.op->src[0]) & party.lanes))
      if (const auto found = undefinedIn(*party.rows.frame, party.op->src[0], lane, party.op); found && !undefined)
        undefined = {~std::uint64_t{0}, found.origin};
  for (const Party& party : parties)
    for (const Slot& slot : party.op->destinations()) {
      markDefined(*party.rows.frame, slot, party.lanes);
      for (const unsigned lane : Lanes(undefined ? party.lanes : 0))
        setUndefined(*party.rows.frame, slot, lane, undefined);
    }
}

enum class VoteMode : std::uint8_t { All, Any, Uniform, Ballot };

void vote(Warp& /*warp*/, Parties parties) {
  const auto mode = machine::unpackFlags<VoteMode>(parties.front().op->flags);
  const LaneMask voters = lanesOf(parties);
  LaneMask ayes = 0;
  LaneMask unknown = 0;
  machine::Origin origin;
  for (const Party& party : parties) {
    ayes |= party.rows.predicate(party.op->src[0]) & party.lanes;
    if (const LaneMask lanes = undefinedLanes(*party.rows.frame, party.op->src[0]) & party.lanes; lanes != 0) {
      origin = undefinedIn(*party.rows.frame, party.op->src[0], lowestLane(lanes), party.op).origin;
      unknown |= lanes;
    }
  }
  const auto outcome = [&](LaneMask votes) -> std::uint32_t {
    const std::array<std::uint32_t, 4> outcomes = {votes == voters, votes != 0, votes == 0 || votes == voters, votes};
    return outcomes[static_cast<std::size_t>(mode)];
  };
  const std::uint32_t actual = outcome(ayes);
  const std::uint32_t open = (outcome(ayes & ~unknown) ^ actual) | (outcome(ayes | unknown) ^ actual) |
                             (mode == VoteMode::Uniform && unknown == voters ? 1 : 0);
  for (const Party& party : parties) {
    const Slot& result = party.op->dst[0];
    if (mode == VoteMode::Ballot)
      party.rows.fill(result, party.lanes, actual);
    else
      party.rows.setPredicate(result, actual != 0 ? kAllLanes : 0, party.lanes);
    markDefined(*party.rows.frame, result, party.lanes);
    for (const unsigned lane : Lanes(open != 0 ? party.lanes : 0))
      setUndefined(*party.rows.frame, result, lane, {open, origin});
  }
}

Semantics selectVote(const Instruction& instruction) {
  return {.handler = instruction.has("sync") ? synchronised<vote> : unsynchronised<vote>,
          .flags = instruction.choice({"all", "any", "uni", "ballot"}),
          .flow = Flow::Custom};
}

/// For each lane, the lanes that have its value.
inline std::array<LaneMask, kWarpSize> lanesAlike(const std::array<std::uint64_t, kWarpSize>& values) {
  std::array<std::uint32_t, kWarpSize> low;
  std::array<std::uint32_t, kWarpSize> high;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    low[lane] = values[lane];
    high[lane] = values[lane] >> 32;
  }
  std::array<LaneMask, kWarpSize> likes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    LaneMask same = 0;
    for (unsigned other = 0; other < kWarpSize; ++other)
      same |= machine::kLaneBits[other] &
              -static_cast<LaneMask>(((low[lane] ^ low[other]) | (high[lane] ^ high[other])) == 0);
    likes[lane] = same;
  }
  return likes;
}

PTXI_AVX2 std::array<LaneMask, kWarpSize> lanesAlikeWithAvx2(const std::array<std::uint64_t, kWarpSize>& values) {
  return lanesAlike(values);
}

void match(Warp& /*warp*/, Parties parties) {
  const auto values = contributions(parties);
  const LaneMask present = lanesOf(parties);
  shareDefinedness(parties);
  const auto likes = (useAvx2() ? lanesAlikeWithAvx2 : lanesAlike)(values);
  for (const Party& party : parties) {
    const bool all = party.op->destinations().size() == 2;
    for (const unsigned lane : Lanes(party.lanes)) {
      const LaneMask alike = likes[lane] & present;
      party.rows.write(party.op->dst[0], lane, !all || alike == present ? alike : 0);
      if (all)
        party.rows.write(party.op->dst[1], lane, alike == present ? 1 : 0);
    }
  }
}

Semantics selectMatch(const Instruction& instruction) {
  return {.handler = synchronised<match>,
          .flags = machine::packFlags(std::array{instruction.has("all"), instruction.type() == ir::Type::B64}),
          .flow = Flow::Custom};
}

/// Each lane's first source, or `absent` for a lane that is in no party.
std::array<std::uint32_t, kWarpSize> termsOf(Parties parties, std::uint32_t absent) {
  std::array<std::uint32_t, kWarpSize> terms;
  terms.fill(absent);
  for (const Party& party : parties)
    machine::blend(terms.data(), party.rows.row<std::uint32_t>(party.op->src[0]), party.lanes);
  return terms;
}

void giveToAll(Parties parties, std::uint32_t result) {
  shareDefinedness(parties);
  for (const Party& party : parties)
    party.rows.fill(party.op->dst[0], party.lanes, result);
}

std::uint32_t reductionOfLanes(Parties parties, Reduction reduction) {
  using enum Reduction::Operator;
  const auto fold = [&](std::uint32_t neutral, auto combine) {
    const auto terms = termsOf(parties, neutral);
    return std::accumulate(terms.begin(), terms.end(), neutral, combine);
  };
  switch (reduction.op) {
  case Add: return fold(0, std::plus());
  case And: return fold(~0U, std::bit_and());
  case Or: return fold(0, std::bit_or());
  case Xor: return fold(0, std::bit_xor());
  default: break;
  }
  // With these bits inverted, it is the minimum of unsigned numbers.
  const std::uint32_t inverted = (ir::isSigned(reduction.type) ? 1U << 31 : 0) ^ (reduction.op == Max ? ~0U : 0);
  std::uint32_t least = ~0U;
  for (const std::uint32_t term : termsOf(parties, ~inverted))
    least = std::min(least, term ^ inverted);
  return least ^ inverted;
}

void reduceLanes(Warp& /*warp*/, Parties parties) {
  const auto reduction = machine::unpackFlags<Reduction>(parties.front().op->flags);
  giveToAll(parties, vectorised([&] { return reductionOfLanes(parties, reduction); }));
}

struct FloatExtremum {
  bool greatest;
  bool absolute;
  bool passesNan;
};

std::uint32_t extremumOfLanes(Parties parties, FloatExtremum how) {
  constexpr auto kNan = static_cast<std::uint32_t>(numeric::kF32.nan());
  constexpr std::int32_t kNone = std::numeric_limits<std::int32_t>::max();
  // It orders floats as integers, with -0 below 0, and is its own inverse.
  const auto ranked = [](std::uint32_t x) { return x ^ (kNan & (0U - (x >> 31))); };
  const std::uint32_t kept = how.absolute ? kNan : ~0U;
  const std::uint32_t inverted = how.greatest ? ~0U : 0;
  std::int32_t least = kNone;
  LaneMask nans = 0;
  const auto terms = termsOf(parties, kNan);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t isNan = 0U - ((terms[lane] & kNan) > static_cast<std::uint32_t>(numeric::kF32.infinity()));
    nans |= machine::kLaneBits[lane] & isNan;
    least = std::min(least,
                     static_cast<std::int32_t>(((ranked(terms[lane] & kept) ^ inverted) & ~isNan) | (kNone & isNan)));
  }
  return least == kNone || (how.passesNan && (nans & lanesOf(parties)) != 0) ? kNan : ranked(least ^ inverted);
}

void reduceFloatsOfLanes(Warp& /*warp*/, Parties parties) {
  const auto how = machine::unpackFlags<FloatExtremum>(parties.front().op->flags);
  giveToAll(parties, vectorised([&] { return extremumOfLanes(parties, how); }));
}

Semantics selectFloatRedux(const Instruction& instruction) {
  return {.handler = synchronised<reduceFloatsOfLanes>,
          .flags =
              machine::packFlags(FloatExtremum{instruction.has("max"), instruction.has("abs"), instruction.has("NaN")}),
          .flow = Flow::Custom};
}

Semantics selectRedux(const Instruction& instruction) {
  return {.handler = synchronised<reduceLanes>,
          .flags = machine::packFlags(reductionOf(instruction)),
          .flow = Flow::Custom};
}

/// PTX promises the same leader for the same mask, so a schedule chooses once for the whole launch.
void elect(Warp& warp, Parties parties) {
  std::optional<unsigned>& first = warp.worker->election;
  if (!first && warp.interleaved)
    first = warp.worker->chooser->choose(
        {.freedom = machine::Freedom::Election, .options = kWarpSize, .warp = &warp, .op = parties.front().op});
  const LaneMask later = lanesOf(parties) & ~firstLanes(first.value_or(0));
  const unsigned leader = lowestLane(later != 0 ? later : lanesOf(parties));
  for (const Party& party : parties) {
    party.rows.fill(party.op->dst[0], party.lanes, leader);
    party.rows.setPredicate(party.op->dst[1], laneBit(leader), party.lanes);
    for (const Slot& slot : party.op->destinations())
      markDefined(*party.rows.frame, slot, party.lanes);
  }
}

void orderLanes(Warp& warp, Parties parties) {
  warp.grid->notify(&machine::Observer::onWarpBarrier, warp, *parties.front().op, lanesOf(parties));
}

template <machine::Completion Complete>
Semantics selectCollective(const Instruction& /*instruction*/) {
  return {.handler = synchronised<Complete>, .flow = Flow::Custom};
}

Semantics selectActiveMask(const Instruction& /*instruction*/) {
  const auto handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    warp.fill(op.dst[0], lanes, lanes);
    return op.next();
  };
  return {.handler = handler, .exposure = machine::Exposure::Convergence};
}

Semantics selectElect(const Instruction& /*instruction*/) {
  return {.handler = synchronised<elect>, .flow = Flow::Custom, .exposure = machine::Exposure::Election};
}

constexpr Effects kLanesMeet = {.collective = Collective::Warp};

constexpr Effects withMaskAt(std::size_t operand) { return kLanesMeet.with(operand, Role::MemberMask); }

} // namespace

std::span<const Form> warpForms() {
  static constexpr Form kForms[] = {
      {"vote .sync .all|any|uni .pred", "d, !a, mask:u32", since(60, 30), withMaskAt(2), selectVote},
      {"vote .sync .ballot .b32", "d, !a:pred, mask:u32", since(60, 30), withMaskAt(2), selectVote},
      {"vote .all|any|uni .pred", "d, !a", untilVolta(12, 12), kLanesMeet, selectVote},
      {"vote .ballot .b32", "d, !a:pred", untilVolta(20, 20), kLanesMeet, selectVote},
      {"match .any .sync .b32|b64", "d:b32, a, mask:u32", since(60, 70), withMaskAt(2), selectMatch},
      {"match .all .sync .b32|b64", "d:b32_|p_?, a, mask:u32", since(60, 70), withMaskAt(2), selectMatch},
      {"redux .sync .add|min|max .u32|s32", "d, a, mask:u32", since(70, 80), withMaskAt(2), selectRedux},
      {"redux .sync .and|or|xor .b32", "d, a, mask:u32", since(70, 80), withMaskAt(2), selectRedux},
      {"redux .sync .min|max ?abs ?NaN .f32", "d, a, mask:u32", onlyOn(86, ir::kSm100f), withMaskAt(2),
       selectFloatRedux},
      {"elect .sync", "d:b32_|p, mask:u32", since(80, 90), withMaskAt(1), selectElect},
      {"bar.warp .sync", "mask:u32", since(60, 30), withMaskAt(0), selectCollective<orderLanes>},
      {"activemask .b32", "d", since(62, 30), kComputes, selectActiveMask},
  };
  return kForms;
}

} // namespace ptxi::isa
