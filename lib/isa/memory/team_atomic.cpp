#include "isa/memory/team_atomic.h"

#include "machine/memory/quick_access.h"
#include "machine/teamwork.h"
#include "numeric/host_float.h"
#include "support/processor.h"

namespace ptxi::isa {
namespace {

using machine::UpdateQueue;
using QueuedWords = std::span<const std::uint64_t>;

/// A queued update is a host address and a value; or the address and the 32 words of a whole warp in one piece.
constexpr std::size_t kLaneWords = 2;
constexpr std::size_t kRowBytes = kWarpSize * sizeof(std::uint32_t);
constexpr std::size_t kRowWords = 1 + kRowBytes / sizeof(std::uint64_t);

std::uint8_t* placeIn(std::uint64_t word) { return std::bit_cast<std::uint8_t*>(word); }

/// The commonest reductions need no call.
enum class Queued : std::uint8_t { IntegerSum, FloatSum, Other };

template <Queued How, class Word>
inline void applyQueued(Reduction reduction, std::uint8_t* place, Word value) {
  const auto old = machine::loadValue<Word>(place);
  if constexpr (How == Queued::IntegerSum) {
    machine::storeValue<Word>(place, old + value);
  } else if constexpr (How == Queued::FloatSum) {
    using numeric::host::add, numeric::host::flush;
    machine::storeValue(place, flush(add(flush(std::bit_cast<float>(old)), flush(std::bit_cast<float>(value)))));
  } else {
    machine::storeValue<Word>(place, reduce(reduction, old, value, true));
  }
}

template <Queued How, class Word>
void applyLanes(const machine::Op& op, QueuedWords words) {
  // The last writer of each line was most likely another core.
  constexpr std::size_t kAhead = 16 * kLaneWords;
  const Reduction reduction = op.data<AtomicShape>().reduction;
  for (std::size_t i = 0; i < std::min(kAhead, words.size()); i += kLaneWords)
    __builtin_prefetch(placeIn(words[i]), 1);
  for (std::size_t i = 0; i < words.size(); i += kLaneWords) {
    __builtin_prefetch(placeIn(words[i + kAhead < words.size() ? i + kAhead : i]), 1);
    applyQueued<How, Word>(reduction, placeIn(words[i]), words[i + 1]);
  }
}

template <Queued How>
inline void applyRows(const machine::Op& op, QueuedWords words) {
  constexpr std::size_t kAhead = 6 * kRowWords;
  const Reduction reduction = op.data<AtomicShape>().reduction;
  for (std::size_t i = 0; i < words.size(); i += kRowWords) {
    const std::uint8_t* later = placeIn(words[i + kAhead < words.size() ? i + kAhead : i]);
    __builtin_prefetch(later, 1);
    __builtin_prefetch(later + kRowBytes / 2, 1);
    std::array<std::uint32_t, kWarpSize> values;
    std::memcpy(values.data(), &words[i + 1], kRowBytes);
    std::uint8_t* const row = placeIn(words[i]);
    for (std::size_t lane = 0; lane < kWarpSize; ++lane)
      applyQueued<How>(reduction, row + lane * sizeof(std::uint32_t), values[lane]);
  }
}

template <Queued How>
PTXI_AVX2 void applyRowsWithAvx2(const machine::Op& op, QueuedWords words) {
  applyRows<How>(op, words);
}

struct Appliers {
  UpdateQueue::Apply lanes;
  UpdateQueue::Apply rows = nullptr;
};

template <Queued How>
Appliers appliersOfWords(bool avx2) {
  return {applyLanes<How, std::uint32_t>, avx2 ? applyRowsWithAvx2<How> : applyRows<How>};
}

Appliers appliersOf(const AtomicShape& shape, bool avx2) {
  if (shape.elementBytes != sizeof(std::uint32_t))
    return {shape.elementBytes == 2 ? applyLanes<Queued::Other, std::uint16_t>
                                    : applyLanes<Queued::Other, std::uint64_t>};
  const auto [operation, type, keepsSubnormals] = shape.reduction;
  if (operation != Reduction::Operator::Add)
    return appliersOfWords<Queued::Other>(avx2);
  if (type == ir::Type::F32 && !keepsSubnormals)
    return appliersOfWords<Queued::FloatSum>(avx2);
  return ir::isFloat(type) ? appliersOfWords<Queued::Other>(avx2) : appliersOfWords<Queued::IntegerSum>(avx2);
}

void enqueue(machine::Warp& warp, const machine::Op& op, const machine::Footprint& footprint, UpdateQueue& queue) {
  const auto& shape = op.data<AtomicShape>();
  const Appliers appliers = appliersOf(shape, warp.usesAvx2);
  if (appliers.rows != nullptr && shape.elements == 1 && isDense(footprint) &&
      footprint.address(0) % UpdateQueue::kPieceBytes <= UpdateQueue::kPieceBytes - kRowBytes) {
    std::uint64_t* words = queue.add(footprint.address(0), op, appliers.rows, kRowWords);
    words[0] = std::bit_cast<std::uint64_t>(footprint.bytesOf(0));
    std::memcpy(words + 1, warp.row<std::uint32_t>(op.src[1]), kRowBytes);
    return;
  }
  // The elements of a vector have no byte in common with other elements, so their order does not matter.
  for (unsigned element = 0; element < shape.elements; ++element) {
    const machine::Slot slot = op.sources()[1 + element];
    for (const unsigned lane : Lanes(footprint.lanes)) {
      std::uint64_t* words = queue.add(footprint.address(lane), op, appliers.lanes, kLaneWords);
      words[0] = std::bit_cast<std::uint64_t>(footprint.bytesOf(lane) + std::size_t{element} * shape.elementBytes);
      words[1] = warp.read(slot, lane);
    }
  }
}

/// Finds the footprint of an access whose lanes all lie, aligned, in one region of global memory. It reports nothing.
bool findGlobalFootprint(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Footprint& footprint) {
  if (quickFootprint(warp, op, lanes, footprint))
    return footprint.region->space == ir::Space::Global;
  machine::Region* region = warp.grid->memory->find(warp.read(op.src[0], lowestLane(lanes)) + op.offset);
  if (region == nullptr || region->space != ir::Space::Global || region->readOnly || region->bytes == nullptr)
    return false;
  warp.sites[op.site] = {region, region->base};
  return quickFootprint(warp, op, lanes, footprint);
}

/// Returns false, having done nothing, unless the access is sure to have no finding of its own.
bool tryToQueue(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Teamwork& team) {
  for (const machine::Slot& slot : op.sources())
    if ((undefinedLanes(*warp.frame, slot) & lanes) != 0)
      return false;
  machine::Footprint footprint;
  UpdateQueue* queue = findGlobalFootprint(warp, op, lanes, footprint) ? team.queueFor(*footprint.region) : nullptr;
  if (queue == nullptr)
    return false;
  enqueue(warp, op, footprint, *queue);
  for (const machine::Slot& slot : op.destinations())
    markDefined(*warp.frame, slot, lanes);
  noteWritten(warp, *footprint.region);
  announce(warp, op, machine::unpackFlags<machine::Access>(op.flags), footprint);
  return true;
}

[[gnu::noinline]] const machine::Op* atomicInTeam(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  machine::Teamwork& team = *warp.worker->teamwork;
  const machine::Handler direct = op.data<AtomicShape>().direct;
  if (!team.queues(op)) {
    team.awaitTurn(op);
    return direct(warp, op, lanes);
  }
  if (!tryToQueue(warp, op, lanes, team))
    team.bypassQueue([&] { direct(warp, op, lanes); });
  return op.next();
}

} // namespace

const machine::Op* atomicInAnyTeam(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  return warp.worker->teamwork != nullptr ? atomicInTeam(warp, op, lanes)
                                          : op.data<AtomicShape>().direct(warp, op, lanes);
}

bool canBeQueued(const machine::Op& op) {
  const auto& shape = op.data<AtomicShape>();
  return !op.detail->resultRead && machine::unpackFlags<machine::Access>(op.flags).order == machine::Order::Relaxed &&
         shape.reduction.op != Reduction::Operator::CompareAndSwap && shape.reduction.type != ir::Type::B128;
}

} // namespace ptxi::isa
