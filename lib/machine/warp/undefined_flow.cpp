// How undefined bits pass through an op. No instruction has a second definition for this: a bitwise op is simply run
// with the undefined bits of its sources as zeros and as ones, and the result bits that vary are the undefined ones.
#include "machine/warp/undefined_rows.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::machine {
namespace {

using LaneValues = std::array<std::uint64_t, kWarpSize>;

/// A source row with undefined bits, as it was before the op.
struct Taint {
  Slot slot;
  std::size_t source = 0;
  bool steers = false;
  LaneValues values{};
  std::array<Undefined, kWarpSize> undefined{};
};
using Taints = llvm::SmallVector<Taint, 4>;

/// What is undefined in each lane of one destination.
using Spread = std::array<Undefined, kWarpSize>;
using Spreads = llvm::SmallVector<Spread, 2>;

/// Beyond this, trying every combination costs too much.
constexpr std::size_t kMostProbedSources = 4;

Taints taintsOf(const Warp& warp, const Op& op, LaneMask lanes) {
  Taints taints;
  for (std::size_t i = 0; i < op.sources().size(); ++i) {
    Slot slot = op.sources()[i];
    if ((undefinedLanes(*warp.frame, slot) & lanes) == 0)
      continue;
    slot.negated = false;
    Taint& taint = taints.emplace_back();
    taint.slot = slot;
    taint.source = i;
    taint.steers = i < 8 && (op.detail->semantics.steering >> i & 1) != 0;
    for (const unsigned lane : Lanes(lanes)) {
      taint.values[lane] = warp.read(slot, lane);
      taint.undefined[lane] = undefinedIn(*warp.frame, slot, lane, &op);
    }
  }
  return taints;
}

void widen(Undefined& undefined, std::uint64_t bits, const Origin& origin) {
  if (!undefined)
    undefined.origin = origin;
  undefined.bits |= bits;
}

/// Sets the undefined bits of the taints in `ones`, clears those of the others, and runs the op.
void runWith(Warp& warp, const Op& op, LaneMask lanes, const Taints& taints, unsigned ones) {
  for (std::size_t i = 0; i < taints.size(); ++i)
    for (const unsigned lane : Lanes(lanes)) {
      const std::uint64_t bits = taints[i].undefined[lane].bits;
      warp.write(taints[i].slot, lane, (taints[i].values[lane] & ~bits) | ((ones >> i & 1) != 0 ? bits : 0));
    }
  op.handler(warp, op, lanes);
}

void probe(Warp& warp, const Op& op, LaneMask lanes, const Taints& taints, Spreads& spreads) {
  const std::span<const Slot> destinations = op.destinations();
  const auto readAll = [&] {
    llvm::SmallVector<LaneValues, 2> rows(destinations.size());
    for (std::size_t d = 0; d < destinations.size(); ++d)
      for (const unsigned lane : Lanes(lanes))
        rows[d][lane] = warp.read(destinations[d], lane);
    return rows;
  };
  // A destination may be a source too, so each run starts from the rows as they were.
  const auto before = readAll();
  llvm::SmallVector<LaneValues, 2> withZeros;
  for (unsigned ones = 0; ones < 1U << taints.size(); ++ones) {
    runWith(warp, op, lanes, taints, ones);
    const auto results = readAll();
    if (ones == 0)
      withZeros = results;
    for (std::size_t d = 0; d < destinations.size(); ++d)
      for (const unsigned lane : Lanes(lanes)) {
        if (const std::uint64_t varied = results[d][lane] ^ withZeros[d][lane]; varied != 0)
          widen(spreads[d][lane], varied, taints[std::bit_width(ones) - 1].undefined[lane].origin);
        warp.write(destinations[d], lane, before[d][lane]);
      }
  }
  for (const Taint& taint : taints)
    for (const unsigned lane : Lanes(lanes))
      warp.write(taint.slot, lane, taint.values[lane]);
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

[[gnu::noinline]] const Op* executeAnyFlow(Warp& warp, const Op& op, LaneMask lanes) {
  const Taints taints = taintsOf(warp, op, lanes);
  const std::span<const Slot> destinations = op.destinations();
  const bool probed = op.flow == Flow::Bitwise && taints.size() <= kMostProbedSources;
  const bool halves = worksOnHalves(op);
  Spreads spreads(destinations.size());
  if (probed)
    probe(warp, op, lanes, taints, spreads);

  for (const Taint& taint : taints) {
    if (probed && !taint.steers)
      continue;
    for (const unsigned lane : Lanes(lanes)) {
      const auto& [bits, origin] = taint.undefined[lane];
      for (std::size_t d = 0; bits != 0 && d < destinations.size(); ++d) {
        const bool upward = op.flow == Flow::Upward && !taint.steers && destinations[d].kind != RowKind::Predicate;
        const std::uint64_t whole = upward ? bits | -bits : ~std::uint64_t{0};
        widen(spreads[d][lane], halves ? halvesSpoiledBy(op, taint.source, bits) : whole, origin);
      }
    }
  }

  const Op* next = op.handler(warp, op, lanes);
  const bool copies = onlyCopies(op);
  const bool packs =
      copies && op.instruction().effects->flow == ir::ValueFlow::Moved && op.sources().size() > destinations.size();
  for (std::size_t d = 0; d < destinations.size(); ++d)
    for (const unsigned lane : Lanes(lanes)) {
      Undefined& undefined = spreads[d][lane];
      const bool partly = (~undefined.bits & lowBits(destinations[d].bits)) != 0;
      // A compiler builds a struct in a register by packing its fields with registers that it never wrote.
      undefined.origin.padding =
          (copies && undefined.origin.padding) || (packs && partly && undefined.origin.kind == Origin::Kind::Register);
      setUndefined(*warp.frame, destinations[d], lane, undefined);
    }
  return next;
}

} // namespace

const Op* executeWithUndefined(Warp& warp, const Op& op, LaneMask lanes) {
  const bool opaque =
      op.flow == Flow::Opaque && op.destinations().size() == 1 && !op.detail->auxiliary && !worksOnHalves(op);
  return opaque ? executeOpaque(warp, op, lanes) : executeAnyFlow(warp, op, lanes);
}

} // namespace ptxi::machine
