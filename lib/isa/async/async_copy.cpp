// cp.async: each lane copies a few bytes from global to shared memory.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/memory/quick_access.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

struct SmallCopy {
  enum class Limit : std::uint8_t { None, SourceSize, IgnoreSource };

  std::uint8_t size = 0;
  Limit limit = Limit::None;
};

using Sizes = std::array<std::uint32_t, kWarpSize>;

[[gnu::noinline]] void faultTooLarge(machine::Warp& warp, const machine::Op& op, unsigned lane, std::uint32_t read) {
  machine::fault(warp, {findings::kCopyRules["copy-source-too-large"], op, laneBit(lane)},
                 [&](findings::Finding& finding) {
                   finding.message = concat("cp.async is to read ", read, " bytes into a destination of ",
                                            unsigned{machine::unpackFlags<SmallCopy>(op.flags).size});
                 });
}

/// How many bytes each lane reads; the rest of its destination becomes zero.
Sizes sourceSizes(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const auto [size, limit] = machine::unpackFlags<SmallCopy>(op.flags);
  Sizes sizes;
  if (limit == SmallCopy::Limit::None) {
    sizes.fill(size);
    return sizes;
  }
  machine::requireDefined(warp, op, lanes, op.src[3], "as the size of a copy");
  if (limit == SmallCopy::Limit::IgnoreSource) {
    const LaneMask reading = ~warp.predicate(op.src[3]);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sizes[lane] = machine::laneSelector<std::uint32_t>(reading, lane) & size;
    return sizes;
  }
  LaneMask tooLarge = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    sizes[lane] = warp.row<std::uint32_t>(op.src[3])[lane];
    tooLarge |= (sizes[lane] > size ? kAllLanes : 0) & machine::kLaneBits[lane];
  }
  if ((tooLarge & lanes) != 0)
    faultTooLarge(warp, op, lowestLane(tooLarge & lanes), sizes[lowestLane(tooLarge & lanes)]);
  return sizes;
}

LaneMask lanesOfSize(const Sizes& sizes, LaneMask lanes, std::uint32_t size) {
  LaneMask same = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    same |= (sizes[lane] == size ? kAllLanes : 0) & machine::kLaneBits[lane];
  return same & lanes;
}

using Footprints = llvm::SmallVector<machine::Footprint, 1>;

std::array<machine::Place, kWarpSize> placesOf(const Footprints& footprints) {
  std::array<machine::Place, kWarpSize> places;
  for (const machine::Footprint& footprint : footprints)
    for (const unsigned lane : Lanes(footprint.lanes))
      places[lane] = machine::Place::of(footprint, lane);
  return places;
}

void copyLaneByLane(machine::Transfer& transfer, LaneMask lanes, const Footprints& destinations, std::uint32_t size,
                    const Footprints& sources, const Sizes& sizes) {
  const std::array<machine::Place, kWarpSize> from = placesOf(sources);
  const std::array<machine::Place, kWarpSize> to = placesOf(destinations);
  for (const unsigned lane : Lanes(lanes)) {
    const std::uint32_t read = from[lane] ? sizes[lane] : 0;
    if (to[lane] && read != 0)
      transfer.copy(lane, to[lane], from[lane], read);
    if (to[lane] && read != size)
      transfer.fill(lane, to[lane] + read, size - read);
  }
}

[[gnu::noinline]] const machine::Op* copySmall(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const std::uint32_t size = machine::unpackFlags<SmallCopy>(op.flags).size;
  machine::AsyncState& state = machine::AsyncState::of(warp);
  machine::AsyncWork work = {&warp, &op, lanes, state.newTicket(machine::AsyncQueue::Copy, machine::Proxy::Generic)};
  const auto locate = [&](unsigned operand, const machine::Access& access, LaneMask these, Footprints& footprints) {
    const machine::LaneAddresses addresses =
        machine::addressesOf(warp, {&op, warp, these}, op.src[operand], op.detail->offsets[operand], access.space);
    const auto visit = [&](const machine::Footprint& footprint) {
      footprints.push_back(footprint);
      warp.grid->notify(&machine::Observer::onAsyncAccess, warp, op, access, footprint, work.ticket);
    };
    machine::forEachFootprint(warp, op, access, addresses, these, visit, size);
  };

  Footprints sources;
  Footprints destinations;
  const Sizes sizes = sourceSizes(warp, op, lanes);
  for (LaneMask rest = lanes & ~lanesOfSize(sizes, lanes, 0); rest != 0;) {
    const std::uint32_t read = sizes[lowestLane(rest)];
    const LaneMask these = lanesOfSize(sizes, rest, read);
    locate(1, {read, machine::AccessKind::Load, ir::Space::Global}, these, sources);
    rest &= ~these;
  }
  locate(0, {size, machine::AccessKind::Store, ir::Space::Shared}, lanes, destinations);

  copyLaneByLane(work.transfer, lanes, destinations, size, sources, sizes);
  state.issue(std::move(work));
  return op.next();
}

/// For the common copy, in which all is valid, and each lane reads all of its bytes or none. Shared memory is never
/// read-only, and `.shared` reaches no other block's.
const machine::Op* copySmallQuickly(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const auto [size, limit] = machine::unpackFlags<SmallCopy>(op.flags);
  if (limit != SmallCopy::Limit::None && (undefinedLanes(*warp.frame, op.src[3]) & lanes) != 0)
    return copySmall(warp, op, lanes);
  const Sizes sizes = sourceSizes(warp, op, lanes);
  const LaneMask reading = lanesOfSize(sizes, lanes, size);
  const machine::Access store = {size, machine::AccessKind::Store, ir::Space::Shared};
  const machine::Access load = {size, machine::AccessKind::Load, ir::Space::Global};
  machine::Footprint to;
  machine::Footprint from;
  if ((reading != lanes && (reading | lanesOfSize(sizes, lanes, 0)) != lanes) ||
      !quickFootprintAt(warp, {op.src[0], op.offset, store.space}, size, lanes, to) ||
      (reading != 0 && !quickFootprintAt(warp, {op.src[1], op.detail->offsets[1], load.space}, size, reading, from)))
    return copySmall(warp, op, lanes);

  machine::AsyncState& state = machine::AsyncState::of(warp);
  const machine::AsyncTicket ticket = state.newTicket(machine::AsyncQueue::Copy, machine::Proxy::Generic);
  if (reading != 0)
    warp.grid->notify(&machine::Observer::onAsyncAccess, warp, op, load, from, ticket);
  warp.grid->notify(&machine::Observer::onAsyncAccess, warp, op, store, to, ticket);
  machine::AsyncWork& work = state.groupsOf(warp, ticket.queue).add(warp, op, lanes, ticket);
  work.transfer.copyLanes(to, reading != 0 ? &from : nullptr, size);
  return op.next();
}

template <SmallCopy::Limit Limit>
Semantics smallCopy(const Instruction& instruction) {
  const SmallCopy copy = {static_cast<std::uint8_t>(instruction.operands[2].value), Limit};
  return {.handler = tuned<copySmallQuickly>(),
          .reference = copySmall,
          .flags = machine::packFlags(copy),
          .flow = Flow::Custom};
}

std::string checkSmallCopy(const Instruction& instruction) {
  const std::vector<ir::Operand>& operands = instruction.operands;
  const std::uint64_t size = operands[2].value;
  if (instruction.space() != ir::Space::Shared)
    return "cp.async copies from global to shared memory, so it is written .shared.global";
  if (size != 16 && (instruction.has("cg") || (size != 4 && size != 8)))
    return instruction.has("cg") ? "cp.async.cg copies 16 bytes" : "cp.async.ca copies 4, 8 or 16 bytes";
  if (operands.size() > 3 && operands[3].type == ir::Type::U32 && operands[3].is(ir::Operand::Kind::Immediate) &&
      operands[3].value > size)
    return concat("the size of the source must be at most ", size);
  return {};
}

const machine::Op* waitForAllCopies(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  machine::AsyncState& state = machine::AsyncState::of(warp);
  state.groupsOf(warp, machine::AsyncQueue::Copy).commit(lanes);
  state.waitForGroups(warp, lanes, machine::AsyncQueue::Copy, 0);
  return op.next();
}

constexpr Effects kCopies = {.operands = {writes(Role::Data), reads(Role::Data), Role::ByteCount},
                             .async = AsyncClass::Copy,
                             .step = AsyncStep::Issue};

#define PTXI_CP_ASYNC "cp.async .ca|cg .shared|shared::cta .global ?L2::64B@74/80|L2::128B@74/80|L2::256B@74/80"

// clang-format off
constexpr Form kAsyncCopyForms[] = {
    {PTXI_CP_ASYNC, "[a], [b:1], n:u32#", since(70, 80), kCopies, smallCopy<SmallCopy::Limit::None>, checkSmallCopy},
    {PTXI_CP_ASYNC, "[a], [b:1], n:u32#, s:u32", since(70, 80), kCopies.with(3, Role::ByteCount),
     smallCopy<SmallCopy::Limit::SourceSize>, checkSmallCopy},
    {PTXI_CP_ASYNC, "[a], [b:1], n:u32#, !i:pred=", since(75, 80), kCopies, smallCopy<SmallCopy::Limit::IgnoreSource>, checkSmallCopy},
    {PTXI_CP_ASYNC " .L2::cache_hint", "[a], [b:1], n:u32#, c:b64", since(74, 80), kCopies,
     smallCopy<SmallCopy::Limit::None>, checkSmallCopy},
    {PTXI_CP_ASYNC " .L2::cache_hint", "[a], [b:1], n:u32#, s:u32, c:b64", since(74, 80), kCopies.with(3, Role::ByteCount),
     smallCopy<SmallCopy::Limit::SourceSize>, checkSmallCopy},
    {PTXI_CP_ASYNC " .L2::cache_hint", "[a], [b:1], n:u32#, !i:pred=, c:b64", since(75, 80), kCopies,
     smallCopy<SmallCopy::Limit::IgnoreSource>, checkSmallCopy},
    {"cp.async.commit_group", "", since(70, 80), orders(AsyncClass::Copy, AsyncStep::Commit),
     [](const Instruction&) { return commitGroup(machine::AsyncQueue::Copy); }},
    {"cp.async.wait_group", "n:u32#", since(70, 80), orders(AsyncClass::Copy, AsyncStep::Wait),
     [](const Instruction&) { return waitForGroups(machine::AsyncQueue::Copy); }},
    {"cp.async.wait_all", "", since(70, 80), orders(AsyncClass::Copy, AsyncStep::Wait),
     [](const Instruction&) { return Semantics{.handler = waitForAllCopies}; }},
};
// clang-format on

#undef PTXI_CP_ASYNC

} // namespace

std::span<const Form> asyncCopyForms() { return kAsyncCopyForms; }

} // namespace ptxi::isa
