// shfl.
#include "isa/sync/shuffle.h"

#include "isa/sync/collective.h"
#include "isa/table/families.h"
#include "isa/table/wide.h"
#include "machine/grid.h"
#include "machine/warp/undefined_rows.h"

#include <algorithm>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ptxi::isa {
namespace {

enum class ShuffleMode : std::uint8_t { Up, Down, Butterfly, Index };

ShuffleMode shuffleModeOf(const Instruction& instruction) {
  return static_cast<ShuffleMode>(instruction.choice({"up", "down", "bfly", "idx"}));
}

[[gnu::always_inline]] constexpr ShuffleSource sourceOfLane(ShuffleMode mode, int lane, std::uint32_t b,
                                                            std::uint32_t c) {
  const int delta = b & 31;
  const int segment = c >> 8 & 31;
  const int first = lane & segment;
  const int bound = first | (c & 31 & ~segment);
  int wanted = first | (delta & ~segment);
  if (mode != ShuffleMode::Index)
    wanted = mode == ShuffleMode::Butterfly ? lane ^ delta : lane + (mode == ShuffleMode::Up ? -delta : delta);
  return {wanted, mode == ShuffleMode::Up ? wanted >= bound : wanted <= bound};
}

/// The lane that each lane reads, and those for which the one asked for was in range.
struct ShuffleSources {
  alignas(64) std::array<std::uint32_t, kWarpSize> lanes;
  LaneMask inRange;
};

template <ShuffleMode Mode>
constexpr void findSources(const std::uint32_t* b, const std::uint32_t* c, ShuffleSources& sources) {
  LaneMask inRange = 0;
  for (int lane = 0; lane < int{kWarpSize}; ++lane) {
    const auto [wanted, fits] = sourceOfLane(Mode, lane, b[lane], c[lane]);
    sources.lanes[lane] = fits ? wanted : lane;
    inRange |= machine::kLaneBits[lane] & -static_cast<LaneMask>(fits);
  }
  sources.inRange = inRange;
}

/// The operand c of a shuffle across the whole warp.
constexpr std::uint32_t wholeWarp(ShuffleMode mode) { return mode == ShuffleMode::Up ? 0 : 31; }

/// In such a shuffle, each quarter of the warp reads from at most two.
struct WholeWarpSources : ShuffleSources {
  static constexpr unsigned kQuarter = kWarpSize / 4;

  /// The first lanes of those two.
  std::array<std::array<std::uint8_t, 2>, 4> quarters;
  /// All ones in the lanes that read from the second.
  alignas(32) std::array<std::uint32_t, kWarpSize> second;

  constexpr void findQuarters() {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint8_t from = lanes[lane] / kQuarter * kQuarter;
      auto& pair = quarters[lane / kQuarter];
      if (lane % kQuarter == 0)
        pair = {from, from};
      second[lane] = from != pair[0] ? ~0U : 0;
      pair[1] = from != pair[0] ? from : pair[1];
    }
  }
};

/// For each operand b that all lanes might share.
template <ShuffleMode Mode>
constexpr auto kWholeWarpSources = [] {
  std::array<WholeWarpSources, kWarpSize> table{};
  std::array<std::uint32_t, kWarpSize> b{};
  std::array<std::uint32_t, kWarpSize> c{};
  c.fill(wholeWarp(Mode));
  for (std::uint32_t delta = 0; delta < kWarpSize; ++delta) {
    b.fill(delta);
    findSources<Mode>(b.data(), c.data(), table[delta]);
    table[delta].findQuarters();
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

PTXI_AVX2 inline void permuteQuartersWithAvx2(std::uint32_t* results, const std::uint32_t* values,
                                              const WholeWarpSources& sources) {
#if defined(__x86_64__)
  const auto* rows = reinterpret_cast<const float*>(values);
  __m256 quarters[4];
  for (std::size_t i = 0; i < 4; ++i) {
    const __m256i from = _mm256_load_si256(reinterpret_cast<const __m256i*>(&sources.lanes[8 * i]));
    quarters[i] = _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(rows + sources.quarters[i][0]), from),
                                   _mm256_permutevar8x32_ps(_mm256_loadu_ps(rows + sources.quarters[i][1]), from),
                                   _mm256_load_ps(reinterpret_cast<const float*>(&sources.second[8 * i])));
  }
  for (std::size_t i = 0; i < 4; ++i)
    _mm256_storeu_ps(reinterpret_cast<float*>(results + 8 * i), quarters[i]);
#else
  permute(results, values, sources);
#endif
}

PTXI_AVX512 inline void permuteWithAvx512(std::uint32_t* results, const std::uint32_t* values,
                                          const ShuffleSources& sources) {
#if defined(__x86_64__)
  const __m512i low = _mm512_loadu_si512(values);
  const __m512i high = _mm512_loadu_si512(values + 16);
  for (unsigned lane = 0; lane < kWarpSize; lane += 16)
    _mm512_storeu_si512(results + lane, _mm512_permutex2var_epi32(low, _mm512_loadu_si512(&sources.lanes[lane]), high));
#else
  permute(results, values, sources);
#endif
}

/// Moves the definedness of a party's values, all of whose sources are there, into a row other than their own.
inline void shuffleDefinedness(const Party& party, const ShuffleSources& sources) {
  const Op& op = *party.op;
  machine::Frame& frame = *party.rows.frame;
  const auto pass = [&](LaneMask givers, const machine::Undefined& undefined) {
    LaneMask takers = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      takers |= (givers >> sources.lanes[lane] % kWarpSize & 1) << lane;
    if ((takers &= party.lanes) != 0)
      setUndefinedLanes(frame, op.dst[0], takers, undefined);
  };
  machine::UndefinedReader(frame, op.src[0], &op).forEachPart(kAllLanes, pass);
}

template <ShuffleMode Mode, auto Permute = permute>
void shuffle(Warp& warp, Parties parties) {
  const Party& party = parties.front();
  const Op& op = *party.op;
  machine::Frame& frame = *party.rows.frame;
  const bool undefinedValues = (undefinedLanes(frame, op.src[0]) & party.lanes) != 0;
  const LaneMask undefinedSteering = undefinedLanes(frame, op.src[1]) | undefinedLanes(frame, op.src[2]);
  if (parties.size() != 1 || (undefinedSteering & party.lanes) != 0 ||
      (undefinedValues && op.dst[0].row == op.src[0].row))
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
  if (undefinedValues)
    shuffleDefinedness(party, sources);
}

/// A whole warp shuffles across its whole width, with operands that all lanes share.
template <ShuffleMode Mode, auto Permute, bool Watched>
const Op* shuffleWholeWarp(Warp& warp, const Op& op, LaneMask lanes) {
  const auto shared = [&](std::size_t index) { return *warp.row<std::uint32_t>(op.src[index]); };
  machine::Frame& frame = *warp.frame;
  if ((lanes & shared(3)) != kAllLanes || shared(2) != wholeWarp(Mode) ||
      (Watched && undefinedLanes(frame, op.src[0]) != 0))
    return op.detail->semantics.handler(warp, op, lanes);
  const WholeWarpSources& sources = kWholeWarpSources<Mode>[shared(1) % kWarpSize];
  *warp.row<LaneMask>(op.dst[1]) = sources.inRange;
  Permute(warp.row<std::uint32_t>(op.dst[0]), warp.row<std::uint32_t>(op.src[0]), sources);
  if constexpr (Watched) {
    markDefined(frame, op.dst[0], kAllLanes);
    markDefined(frame, op.dst[1], kAllLanes);
  }
  return op.next();
}

template <ShuffleMode Mode, bool Watched>
constexpr auto kWholeWarpHandler =
    tunedWide<shuffleWholeWarp<Mode, permute, Watched>, shuffleWholeWarp<Mode, permuteQuartersWithAvx2, Watched>,
              shuffleWholeWarp<Mode, permuteWithAvx512, Watched>>;

template <ShuffleMode Mode>
Handler refineShuffle(const Op& op, bool watched) {
  if (!std::all_of(op.src.begin() + 1, op.src.end(), machine::isUniform))
    return op.handler;
  return watched ? kWholeWarpHandler<Mode, true>() : kWholeWarpHandler<Mode, false>();
}

template <ShuffleMode Mode>
Semantics shuffling(const Instruction& instruction) {
  if (!instruction.has("sync"))
    return {.handler = unsynchronised<shuffle<Mode>>, .flow = Flow::Custom};
  return {.handler = tunedWide<synchronised<shuffle<Mode>>, synchronised<shuffle<Mode, permuteWithAvx2>>,
                               synchronised<shuffle<Mode, permuteWithAvx512>>>(),
          .refine = refineShuffle<Mode>,
          .flow = Flow::Custom};
}

Semantics selectShuffle(const Instruction& instruction) {
  constexpr std::array kModes = {shuffling<ShuffleMode::Up>, shuffling<ShuffleMode::Down>,
                                 shuffling<ShuffleMode::Butterfly>, shuffling<ShuffleMode::Index>};
  return kModes[static_cast<std::size_t>(shuffleModeOf(instruction))](instruction);
}

constexpr Effects kShuffles = {ValueFlow::Shuffled, {Role::Value, Role::Sent}, Collective::Warp};

} // namespace

ShuffleSource shuffleSourceOf(const Instruction& shuffle, int lane, std::uint32_t b, std::uint32_t c) {
  return sourceOfLane(shuffleModeOf(shuffle), lane, b, c);
}

std::span<const Form> shuffleForms() {
  static constexpr Form kForms[] = {
      {"shfl .sync .up|down|bfly|idx .b32", "d|p_?, a, b, c, mask:u32", since(60, 30),
       kShuffles.with(4, Role::MemberMask), selectShuffle},
      {"shfl .up|down|bfly|idx .b32", "d|p_?, a, b, c", untilVolta(30, 30), kShuffles, selectShuffle},
  };
  return kForms;
}

} // namespace ptxi::isa
