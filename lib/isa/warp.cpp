// Instructions through which the lanes of a warp exchange values.
#include "isa/families.h"
#include "isa/lanewise.h"
#include "isa/reduction.h"
#include "machine/collective.h"
#include "machine/definedness.h"
#include "machine/grid.h"

#include <algorithm>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ptxi::isa {
namespace {

using machine::Party;
using Parties = std::span<const Party>;

/// The handler of a `.sync` instruction, whose last source is its member mask.
template <machine::Completion Complete>
const Op* synchronised(Warp& warp, const Op& op, LaneMask lanes) {
  return arrive(warp, op, lanes, op.sources().back(), Complete);
}

/// The handler of the old forms, which act on whichever lanes are there.
template <machine::Completion Complete>
const Op* unsynchronised(Warp& warp, const Op& op, LaneMask lanes) {
  const Party party{&op, warp, lanes};
  Complete(warp, {&party, 1});
  return op.next();
}

LaneMask lanesOf(Parties parties) {
  LaneMask lanes = 0;
  for (const Party& party : parties)
    lanes |= party.lanes;
  return lanes;
}

/// Each lane's first source, from whichever party it is in.
std::array<std::uint64_t, kWarpSize> contributions(Parties parties) {
  std::array<std::uint64_t, kWarpSize> values{};
  for (const Party& party : parties)
    for (const unsigned lane : Lanes(party.lanes))
      values[lane] = party.rows.read(party.op->src[0], lane);
  return values;
}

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

enum class ShuffleMode : std::uint8_t { Up, Down, Butterfly, Index };

/// The lane that each lane reads, and those for which the one asked for was in range.
struct ShuffleSources {
  alignas(32) std::array<std::uint32_t, kWarpSize> lanes;
  LaneMask inRange;
};

template <ShuffleMode Mode>
constexpr void findSources(const std::uint32_t* b, const std::uint32_t* c, ShuffleSources& sources) {
  LaneMask inRange = 0;
  for (int lane = 0; lane < int{kWarpSize}; ++lane) {
    const int delta = b[lane] & 31;
    const int segment = c[lane] >> 8 & 31;
    const int first = lane & segment;
    const int bound = first | (c[lane] & 31 & ~segment);
    int wanted = first | (delta & ~segment);
    if constexpr (Mode != ShuffleMode::Index)
      wanted = Mode == ShuffleMode::Butterfly ? lane ^ delta : lane + (Mode == ShuffleMode::Up ? -delta : delta);
    const bool fits = Mode == ShuffleMode::Up ? wanted >= bound : wanted <= bound;
    sources.lanes[lane] = fits ? wanted : lane;
    inRange |= machine::kLaneBits[lane] & -static_cast<LaneMask>(fits);
  }
  sources.inRange = inRange;
}

/// The operand c of a shuffle across the whole warp.
constexpr std::uint32_t wholeWarp(ShuffleMode mode) { return mode == ShuffleMode::Up ? 0 : 31; }

/// The sources of such a shuffle, for each operand b that all lanes might share.
template <ShuffleMode Mode>
constexpr auto kWholeWarpSources = [] {
  std::array<ShuffleSources, kWarpSize> table{};
  std::array<std::uint32_t, kWarpSize> b{};
  std::array<std::uint32_t, kWarpSize> c{};
  c.fill(wholeWarp(Mode));
  for (std::uint32_t delta = 0; delta < kWarpSize; ++delta) {
    b.fill(delta);
    findSources<Mode>(b.data(), c.data(), table[delta]);
  }
  return table;
}();

template <ShuffleMode Mode>
const ShuffleSources& sourcesOf(const Party& party, ShuffleSources& spare) {
  const auto* b = party.rows.row<std::uint32_t>(party.op->src[1]);
  const auto* c = party.rows.row<std::uint32_t>(party.op->src[2]);
  if (isUniform(party.op->src[1]) && isUniform(party.op->src[2]) && c[0] == wholeWarp(Mode))
    return kWholeWarpSources<Mode>[b[0] % kWarpSize];
  findSources<Mode>(b, c, spare);
  return spare;
}

/// Lane by lane, for several parties, absent lanes and undefined values.
template <ShuffleMode Mode>
[[gnu::noinline]] void shuffleGenerally(Warp& warp, Parties parties) {
  const auto values = contributions(parties);
  const LaneMask present = lanesOf(parties);
  std::array<machine::Undefined, kWarpSize> undefined;
  for (const Party& party : parties)
    for (const unsigned lane : Lanes(party.lanes))
      undefined[lane] = undefinedIn(*party.rows.frame, party.op->src[0], lane, party.op);

  for (const Party& party : parties) {
    const Op& op = *party.op;
    machine::Frame& frame = *party.rows.frame;
    ShuffleSources spare;
    const ShuffleSources& sources = sourcesOf<Mode>(party, spare);
    for (const unsigned lane : Lanes(party.lanes)) {
      const unsigned source = sources.lanes[lane];
      std::uint32_t value = values[source];
      machine::Undefined result = undefined[source];
      if (!hasLane(present, source)) {
        machine::fillUndefined({reinterpret_cast<std::uint8_t*>(&value), sizeof(value)}, warp.grid->arch->undefinedFill,
                               lane);
        result = {~std::uint64_t{0}, {.kind = machine::Origin::Kind::Shuffle, .op = &op, .offset = source}};
      }
      machine::Undefined steering = undefinedIn(frame, op.src[1], lane, &op);
      steering = steering ? steering : undefinedIn(frame, op.src[2], lane, &op);
      steering.bits = steering ? ~std::uint64_t{0} : 0;
      party.rows.write(op.dst[0], lane, value);
      if (warp.tracksDefinedness) {
        setUndefined(frame, op.dst[0], lane, steering ? steering : result);
        setUndefined(frame, op.dst[1], lane, steering);
      }
    }
    party.rows.setPredicate(op.dst[1], sources.inRange, party.lanes);
  }
}

void permute(std::uint32_t* results, const std::uint32_t* values, const ShuffleSources& sources) {
  std::array<std::uint32_t, kWarpSize> before;
  std::copy_n(values, kWarpSize, before.begin());
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    results[lane] = before[sources.lanes[lane]];
}

/// Compilers make 32 separate loads of `permute`.
PTXI_AVX2 inline void permuteWithAvx2(std::uint32_t* results, const std::uint32_t* values,
                                      const ShuffleSources& sources) {
#if defined(__x86_64__)
  const auto* rows = reinterpret_cast<const float*>(values);
  const __m256 quarters[] = {_mm256_loadu_ps(rows), _mm256_loadu_ps(rows + 8), _mm256_loadu_ps(rows + 16),
                             _mm256_loadu_ps(rows + 24)};
  for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
    const __m256i from = _mm256_load_si256(reinterpret_cast<const __m256i*>(&sources.lanes[lane]));
    const __m256 odd = _mm256_castsi256_ps(_mm256_slli_epi32(from, 28));
    const __m256 upper = _mm256_castsi256_ps(_mm256_slli_epi32(from, 27));
    const __m256 low =
        _mm256_blendv_ps(_mm256_permutevar8x32_ps(quarters[0], from), _mm256_permutevar8x32_ps(quarters[1], from), odd);
    const __m256 high =
        _mm256_blendv_ps(_mm256_permutevar8x32_ps(quarters[2], from), _mm256_permutevar8x32_ps(quarters[3], from), odd);
    _mm256_storeu_ps(reinterpret_cast<float*>(results + lane), _mm256_blendv_ps(low, high, upper));
  }
#else
  permute(results, values, sources);
#endif
}

template <ShuffleMode Mode, auto Permute = permute>
void shuffle(Warp& warp, Parties parties) {
  const Party& party = parties.front();
  const Op& op = *party.op;
  machine::Frame& frame = *party.rows.frame;
  const LaneMask undefined =
      undefinedLanes(frame, op.src[0]) | undefinedLanes(frame, op.src[1]) | undefinedLanes(frame, op.src[2]);
  if (parties.size() != 1 || (undefined & party.lanes) != 0)
    return shuffleGenerally<Mode>(warp, parties);
  ShuffleSources spare;
  const ShuffleSources& sources = sourcesOf<Mode>(party, spare);
  auto* results = party.rows.row<std::uint32_t>(op.dst[0]);
  const auto* values = party.rows.row<std::uint32_t>(op.src[0]);
  if (party.lanes == kAllLanes) {
    Permute(results, values, sources);
  } else {
    LaneMask asked = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      asked |= laneBit(sources.lanes[lane]) & machine::laneSelector<LaneMask>(party.lanes, lane);
    if ((asked & ~party.lanes) != 0)
      return shuffleGenerally<Mode>(warp, parties);
    std::array<std::uint32_t, kWarpSize> permuted;
    Permute(permuted.data(), values, sources);
    machine::blend(results, permuted.data(), party.lanes);
  }
  party.rows.setPredicate(op.dst[1], sources.inRange, party.lanes);
  markDefined(frame, op.dst[0], party.lanes);
  markDefined(frame, op.dst[1], party.lanes);
}

/// A whole warp shuffles across its whole width, with operands that all lanes share.
template <ShuffleMode Mode, auto Permute, bool Watched>
const Op* shuffleWholeWarp(Warp& warp, const Op& op, LaneMask lanes) {
  const auto shared = [&](std::size_t index) { return *warp.row<std::uint32_t>(op.src[index]); };
  machine::Frame& frame = *warp.frame;
  if ((lanes & shared(3)) != kAllLanes || shared(2) != wholeWarp(Mode) ||
      (Watched && undefinedLanes(frame, op.src[0]) != 0))
    return op.detail->semantics.handler(warp, op, lanes);
  const ShuffleSources& sources = kWholeWarpSources<Mode>[shared(1) % kWarpSize];
  *warp.row<LaneMask>(op.dst[1]) = sources.inRange;
  Permute(warp.row<std::uint32_t>(op.dst[0]), warp.row<std::uint32_t>(op.src[0]), sources);
  if constexpr (Watched) {
    markDefined(frame, op.dst[0], kAllLanes);
    markDefined(frame, op.dst[1], kAllLanes);
  }
  return op.next();
}

template <ShuffleMode Mode>
Handler refineShuffle(const Op& op, bool watched) {
  if (!std::all_of(op.src.begin() + 1, op.src.end(), machine::isUniform))
    return op.handler;
  return watched ? tuned<shuffleWholeWarp<Mode, permute, true>, shuffleWholeWarp<Mode, permuteWithAvx2, true>>()
                 : tuned<shuffleWholeWarp<Mode, permute, false>, shuffleWholeWarp<Mode, permuteWithAvx2, false>>();
}

template <ShuffleMode Mode>
Semantics shuffling(const Instruction& instruction) {
  if (!instruction.has("sync"))
    return {.handler = unsynchronised<shuffle<Mode>>, .flow = Flow::Custom};
  return {.handler = tuned<synchronised<shuffle<Mode>>, synchronised<shuffle<Mode, permuteWithAvx2>>>(),
          .refine = refineShuffle<Mode>,
          .flow = Flow::Custom};
}

Semantics selectShuffle(const Instruction& instruction) {
  constexpr std::array kModes = {shuffling<ShuffleMode::Up>, shuffling<ShuffleMode::Down>,
                                 shuffling<ShuffleMode::Butterfly>, shuffling<ShuffleMode::Index>};
  return kModes[instruction.choice({"up", "down", "bfly", "idx"})](instruction);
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

void match(Warp& /*warp*/, Parties parties) {
  const auto values = contributions(parties);
  const LaneMask present = lanesOf(parties);
  shareDefinedness(parties);
  std::array<LaneMask, kWarpSize> likes{};
  for (const Party& party : parties) {
    const bool all = party.op->destinations().size() == 2;
    for (const unsigned lane : Lanes(party.lanes)) {
      if (likes[lane] == 0) {
        LaneMask same = 0;
        for (const unsigned other : Lanes(present))
          same |= values[other] == values[lane] ? laneBit(other) : 0;
        for (const unsigned other : Lanes(same))
          likes[other] = same;
      }
      const LaneMask alike = likes[lane];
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

void reduceLanes(Warp& /*warp*/, Parties parties) {
  const auto values = contributions(parties);
  const LaneMask present = lanesOf(parties);
  std::uint64_t result = values[lowestLane(present)];
  for (const unsigned lane : Lanes(present & (present - 1)))
    result = reduce(machine::unpackFlags<Reduction>(parties.front().op->flags), result, values[lane]);
  shareDefinedness(parties);
  for (const Party& party : parties)
    party.rows.fill(party.op->dst[0], party.lanes, result);
}

Semantics selectRedux(const Instruction& instruction) {
  return {.handler = synchronised<reduceLanes>,
          .flags = machine::packFlags(reductionOf(instruction)),
          .flow = Flow::Custom};
}

void elect(Warp& /*warp*/, Parties parties) {
  const unsigned leader = lowestLane(lanesOf(parties));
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
  return {.handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    warp.fill(op.dst[0], lanes, lanes);
    return op.next();
  }};
}

/// The forms without .sync went with independent thread scheduling.
constexpr Gate untilVolta(ir::Version version, std::uint16_t sm) { return {version, sm, false, 64, 70}; }

} // namespace

std::span<const Form> warpForms() {
  static constexpr Form kForms[] = {
      {"shfl .sync .up|down|bfly|idx .b32", "d|p_?, a, b, c, mask:u32", since(60, 30), selectShuffle},
      {"shfl .up|down|bfly|idx .b32", "d|p_?, a, b, c", untilVolta(30, 30), selectShuffle},
      {"vote .sync .all|any|uni .pred", "d, !a, mask:u32", since(60, 30), selectVote},
      {"vote .sync .ballot .b32", "d, !a:pred, mask:u32", since(60, 30), selectVote},
      {"vote .all|any|uni .pred", "d, !a", untilVolta(12, 12), selectVote},
      {"vote .ballot .b32", "d, !a:pred", untilVolta(20, 20), selectVote},
      {"match .any .sync .b32|b64", "d:b32, a, mask:u32", since(60, 70), selectMatch},
      {"match .all .sync .b32|b64", "d:b32_|p_?, a, mask:u32", since(60, 70), selectMatch},
      {"redux .sync .add|min|max .u32|s32", "d, a, mask:u32", since(70, 80), selectRedux},
      {"redux .sync .and|or|xor .b32", "d, a, mask:u32", since(70, 80), selectRedux},
      {"elect .sync", "d:b32_|p, mask:u32", since(80, 90), selectCollective<elect>},
      {"bar.warp .sync", "mask:u32", since(60, 30), selectCollective<orderLanes>},
      {"activemask .b32", "d", since(62, 30), selectActiveMask},
  };
  return kForms;
}

} // namespace ptxi::isa
