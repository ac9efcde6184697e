// How undefined bits pass through an op. No instruction has a second definition for this: a bitwise op is simply run
// with the undefined bits of its sources as zeros and as ones, and the result bits that vary are the undefined ones.
#include "machine/warp/undefined_rows.h"
#include "support/vectorised.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::machine {
namespace {

using LaneValues = std::array<std::uint64_t, kWarpSize>;

LaneValues readRow(const Warp& warp, const Slot& slot) {
  LaneValues values;
  if (slot.kind == RowKind::DoubleWord) {
    std::copy_n(warp.row<std::uint64_t>(slot), kWarpSize, values.begin());
  } else if (slot.kind == RowKind::Word) {
    std::copy_n(warp.row<std::uint32_t>(slot), kWarpSize, values.begin());
  } else {
    const LaneMask bits = *warp.row<LaneMask>(slot);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = laneSelector<std::uint64_t>(bits, lane) & 1;
  }
  return values;
}

LaneMask nonzeroLanes(const LaneValues& values) { return ~lanesEqualTo<std::uint64_t>(values.data(), 0); }

void writeRow(const Warp& warp, const Slot& slot, const LaneValues& values) {
  if (slot.kind == RowKind::DoubleWord)
    std::ranges::copy(values, warp.row<std::uint64_t>(slot));
  else if (slot.kind == RowKind::Word)
    std::ranges::copy(values, warp.row<std::uint32_t>(slot));
  else
    *warp.row<LaneMask>(slot) = nonzeroLanes(values);
}

/// What is undefined in a row.
struct Spread {
  /// Adds bits to some lanes. A lane that had none takes the origin that it has in `cause`.
  void widen(const LaneValues& more, const Spread& cause) {
    const LaneMask fresh = nonzeroLanes(more) & ~nonzeroLanes(bits);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      bits[lane] |= more[lane];
    for (const auto& [lanes, origin] : cause.origins)
      if ((lanes & fresh) != 0)
        origins.emplace_back(lanes & fresh, origin);
  }

  LaneValues bits{};
  /// Each lane that has some bits is in one of these.
  llvm::SmallVector<std::pair<LaneMask, Origin>, 4> origins;
};
using Spreads = llvm::SmallVector<Spread, 2>;

/// A source row with undefined bits, as it was before the op.
struct Taint : Spread {
  Taint(const Warp& warp, const Op& op, std::size_t source, LaneMask lanes)
      : slot(op.sources()[source]), source(source),
        steers(source < 8 && (op.detail->semantics.steering >> source & 1) != 0), values(readRow(warp, slot)) {
    UndefinedReader(*warp.frame, slot, &op).forEachPart(lanes, [&](LaneMask these, const Undefined& undefined) {
      origins.emplace_back(these, undefined.origin);
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        bits[lane] |= undefined.bits & laneSelector<std::uint64_t>(these, lane);
    });
  }

  Slot slot;
  std::size_t source;
  bool steers;
  LaneValues values;
};
using Taints = llvm::SmallVector<Taint, 4>;

/// Beyond this, trying every combination costs too much.
constexpr std::size_t kMostProbedSources = 4;

/// Sets the undefined bits of the taints in `ones`, clears those of the others, and runs the op.
void runWith(Warp& warp, const Op& op, LaneMask lanes, const Taints& taints, unsigned ones) {
  for (const Taint& taint : taints) {
    const std::uint64_t fill = -static_cast<std::uint64_t>(ones & 1);
    LaneValues values;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = (taint.values[lane] & ~taint.bits[lane]) | (taint.bits[lane] & fill);
    writeRow(warp, taint.slot, values);
    ones >>= 1;
  }
  op.handler(warp, op, lanes);
}

void probe(Warp& warp, const Op& op, LaneMask lanes, const Taints& taints, Spreads& spreads) {
  const std::span<const Slot> destinations = op.destinations();
  // A destination may be a source too, so each run starts from the rows as they were.
  llvm::SmallVector<LaneValues, 2> before;
  llvm::SmallVector<LaneValues, 2> withZeros;
  for (const Slot& slot : destinations)
    before.push_back(readRow(warp, slot));
  for (unsigned ones = 0; ones < 1U << taints.size(); ++ones) {
    runWith(warp, op, lanes, taints, ones);
    for (std::size_t d = 0; d < destinations.size(); ++d) {
      LaneValues results = readRow(warp, destinations[d]);
      if (ones == 0) {
        withZeros.push_back(results);
        continue;
      }
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        results[lane] ^= withZeros[d][lane];
      spreads[d].widen(results, taints[std::bit_width(ones) - 1]);
    }
    for (std::size_t d = 0; d < destinations.size(); ++d)
      writeRow(warp, destinations[d], before[d]);
  }
  for (const Taint& taint : taints)
    writeRow(warp, taint.slot, taint.values);
}

/// Whether a struct's padding is still only padding after it.
bool onlyCopies(const Op& op) {
  using enum ir::ValueFlow;
  const ir::ValueFlow flow = op.instruction().effects->flow;
  return op.detail->auxiliary ||
         (op.flow == Flow::Bitwise && (flow == Moved || flow == Selected || flow == Permuted || flow == Converted));
}

bool isPair(ir::Type type) {
  using enum ir::Type;
  constexpr std::array kPairs = {U16x2, S16x2, F16x2, BF16x2, E4M3x2, E5M2x2, E2M1x2, E2M3x2, E3M2x2, UE8M0x2, F32x2};
  return llvm::is_contained(kPairs, type);
}

/// Whether each half of the one result comes from the same halves of pairs, or from one of two numbers. Compilers fill
/// the half that they do not need with a register that they never wrote.
bool worksOnHalves(const Op& op) {
  const ir::Instruction& instruction = op.instruction();
  if (!isPair(instruction.type()) || op.flow != Flow::Opaque || op.detail->auxiliary || !op.detail->semantics.pure ||
      op.destinations().size() != 1 || op.dst[0].kind == RowKind::Predicate)
    return false;
  const ir::Type given = instruction.type(1);
  // A third source of a comparison is a predicate for both halves.
  return (given == ir::Type::F32 && op.sources().size() == 2) ||
         ((given == ir::Type::None || isPair(given)) && instruction.effects->flow != ir::ValueFlow::Compared);
}

/// For such an op, the bits of its result that some undefined bits of a source spoil.
std::uint64_t halvesSpoiledBy(const Op& op, std::size_t source, std::uint64_t bits) {
  const ir::Instruction& instruction = op.instruction();
  const ir::Type given = instruction.type(1) != ir::Type::None ? instruction.type(1) : instruction.type();
  const unsigned half = ir::bitsOf(instruction.type()) / 2;
  const bool low = isPair(given) ? (bits & lowBits(ir::bitsOf(given) / 2)) != 0 : source == 1;
  const bool high = isPair(given) ? bits >> ir::bitsOf(given) / 2 != 0 : source == 0;
  return (low ? lowBits(half) : 0) | (high ? lowBits(half) << half : 0);
}

/// The commonest case, as in a reduction in which only some lanes have loaded a term: arithmetic with one result, all
/// of which is undefined where any source has an undefined bit.
const Op* executeOpaque(Warp& warp, const Op& op, LaneMask lanes) {
  Frame& frame = *warp.frame;
  // The result's row may be that of a source.
  llvm::SmallVector<std::pair<LaneMask, Origin>, kWarpSize> causes;
  LaneMask unspoiled = lanes;
  for (const Slot& slot : op.sources())
    UndefinedReader(frame, slot, &op).forEachPart(unspoiled, [&](LaneMask these, const Undefined& undefined) {
      causes.emplace_back(these, undefined.origin).second.padding = false;
      unspoiled &= ~these;
    });
  markDefined(frame, op.dst[0], lanes);
  for (const auto& [these, origin] : causes)
    setUndefinedLanes(frame, op.dst[0], these, {~std::uint64_t{0}, origin});
  return op.handler(warp, op, lanes);
}

/// The bits of a destination that a taint spoils, unless a probe finds them.
LaneValues spoiledBy(const Op& op, const Taint& taint, const Slot& destination) {
  LaneValues spoiled;
  if (worksOnHalves(op)) {
    std::ranges::transform(taint.bits, spoiled.begin(),
                           [&](std::uint64_t bits) { return bits != 0 ? halvesSpoiledBy(op, taint.source, bits) : 0; });
  } else if (op.flow == Flow::Upward && !taint.steers && destination.kind != RowKind::Predicate) {
    std::ranges::transform(taint.bits, spoiled.begin(), [](std::uint64_t bits) { return bits | -bits; });
  } else {
    std::ranges::transform(taint.bits, spoiled.begin(),
                           [](std::uint64_t bits) { return -static_cast<std::uint64_t>(bits != 0); });
  }
  return spoiled;
}

void leaveUndefined(Frame& frame, const Op& op, const Slot& destination, const Spread& spread) {
  const bool copies = onlyCopies(op);
  const bool packs = copies && op.instruction().effects->flow == ir::ValueFlow::Moved &&
                     op.sources().size() > op.destinations().size();
  for (const auto& [lanes, origin] : spread.origins)
    for (LaneMask rest = lanes; rest != 0;) {
      Undefined undefined = {spread.bits[lowestLane(rest)], origin};
      const bool partly = (~undefined.bits & lowBits(destination.bits)) != 0;
      // A compiler builds a struct in a register by packing its fields with registers that it never wrote.
      undefined.origin.padding =
          (copies && origin.padding) || (packs && partly && origin.kind == Origin::Kind::Register);
      const LaneMask alike = lanesEqualTo(spread.bits.data(), undefined.bits);
      setUndefinedLanes(frame, destination, rest & alike, undefined);
      rest &= ~alike;
    }
}

const Op* executeAnyFlow(Warp& warp, const Op& op, LaneMask lanes) {
  Taints taints;
  for (std::size_t source = 0; source < op.sources().size(); ++source)
    if ((undefinedLanes(*warp.frame, op.sources()[source]) & lanes) != 0)
      taints.emplace_back(warp, op, source, lanes);
  const std::span<const Slot> destinations = op.destinations();
  const bool probed = op.flow == Flow::Bitwise && taints.size() <= kMostProbedSources;
  Spreads spreads(destinations.size());
  if (probed)
    probe(warp, op, lanes, taints, spreads);
  for (const Taint& taint : taints)
    for (std::size_t d = 0; (!probed || taint.steers) && d < destinations.size(); ++d)
      spreads[d].widen(spoiledBy(op, taint, destinations[d]), taint);

  const Op* next = op.handler(warp, op, lanes);
  for (std::size_t d = 0; d < destinations.size(); ++d) {
    markDefined(*warp.frame, destinations[d], lanes);
    leaveUndefined(*warp.frame, op, destinations[d], spreads[d]);
  }
  return next;
}

} // namespace

const Op* executeWithUndefined(Warp& warp, const Op& op, LaneMask lanes) {
  const bool opaque =
      op.flow == Flow::Opaque && op.destinations().size() == 1 && !op.detail->auxiliary && !worksOnHalves(op);
  return opaque ? executeOpaque(warp, op, lanes) : vectorised([&] { return executeAnyFlow(warp, op, lanes); });
}

} // namespace ptxi::machine
