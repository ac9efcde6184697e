// mbarrier, and the arrival of cp.async at one.

#include "findings/rules/mbarriers.h"
#include "isa/async/async_issue.h"
#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

using machine::Actor;
using machine::Mbarrier;

struct MbarrierMode {
  ir::Space space;
  machine::Order order;
  machine::Scope scope;
  bool drops;
  bool expects;
  bool mustNotComplete;
  bool byParity;
  bool raisesPending;
};

MbarrierMode mbarrierModeOf(const Op& op) { return machine::unpackFlags<MbarrierMode>(op.flags); }

machine::Mbarriers& mbarriersOf(const Actor& actor) { return machine::AsyncState::of(actor.warp).mbarriers; }

machine::Footprint footprintAt(const Actor& actor, machine::Place place, const machine::Access& access) {
  machine::LaneAddresses addresses;
  addresses.fill(place.region->base + place.offset);
  machine::Footprint whole{};
  machine::forEachFootprint(actor.warp, actor.op, access, addresses, actor.lanes,
                            [&](const machine::Footprint& footprint) { whole = footprint; });
  return whole;
}

void announceAt(const Actor& actor, machine::Place place, const machine::Access& access) {
  if (actor.warp.observed)
    machine::announce(actor.warp, actor.op, access, footprintAt(actor, place, access));
}

/// Finds the barrier, and tells observers that the lanes change it.
Mbarrier& changedMbarrier(const Actor& actor, machine::Place place) {
  Mbarrier& barrier = mbarriersOf(actor).at(actor, place);
  announceAt(actor, place, kMbarrierUpdate);
  return barrier;
}

void requireOwnMbarrier(const Actor& actor, machine::Place place) {
  if (place.region->block != actor.warp.block)
    machine::fault(actor.warp, {findings::kMbarrierRules["remote-mbarrier-operation"], actor.op, actor.lanes},
                   [&](findings::Finding& finding) {
                     finding.message =
                         concat(Mbarrier::describeAt(place), " is another block's, which may only arrive there");
                   });
}

/// Runs `Body` for the lanes of each barrier in turn.
template <void (*Body)(const Actor&, machine::Place)>
const Op* atEachMbarrier(Warp& warp, const Op& op, LaneMask lanes) {
  const ir::Space space = mbarrierModeOf(op).space;
  const machine::LaneAddresses addresses = machine::addressesOf(warp, {&op, warp, lanes}, op.src[0], op.offset, space);
  if (op.sources().size() > 1)
    machine::requireDefined(warp, op, lanes, op.src[1], "as an operand of an mbarrier");
  while (lanes != 0) {
    const machine::Address address = addresses[lowestLane(lanes)];
    Actor actor = {warp, op, 0};
    for (const unsigned lane : Lanes(lanes))
      actor.lanes |= addresses[lane] == address ? laneBit(lane) : 0;
    Body(actor, locateMbarrier(actor, address, space));
    lanes &= ~actor.lanes;
  }
  return op.next();
}

std::uint32_t countOfLane(const Actor& actor, unsigned lane) {
  return actor.op.sources().size() > 1 ? actor.warp.read(actor.op.src[1], lane) : 1;
}

/// Lanes that do this together do it once, and do not race with each other.
void initialiseMbarrier(const Actor& actor, machine::Place place) {
  requireOwnMbarrier(actor, place);
  const unsigned lane = lowestLane(actor.lanes);
  mbarriersOf(actor).initialise(actor, place, countOfLane(actor, lane));
  announceAt({actor.warp, actor.op, laneBit(lane)}, place, {sizeof(std::uint64_t), machine::AccessKind::Store});
}

void invalidateMbarrier(const Actor& actor, machine::Place place) {
  requireOwnMbarrier(actor, place);
  machine::AsyncState::of(actor.warp).invalidate(actor, place);
  // Not a store: cuda::pipeline invalidates its barriers with no order after other lanes' last use.
  announceAt(actor, place, kMbarrierUpdate);
}

template <void (Mbarrier::*Count)(const Actor&, std::uint32_t)>
void countBytes(const Actor& actor, machine::Place place) {
  Mbarrier& barrier = changedMbarrier(actor, place);
  for (const unsigned lane : Lanes(actor.lanes))
    (barrier.*Count)(actor, countOfLane(actor, lane));
}

/// An arrival that is meant for the next phase finds room on a GPU only if the copies of this one were quick.
void rushEarlyArrival(const Actor& actor, Mbarrier& barrier) {
  const std::uint64_t phase = barrier.phase();
  machine::AsyncState::of(actor.warp).hurry(barrier);
  // The finding below already says that nobody waited.
  barrier.noteEndSeen();
  const findings::Rule& rule = findings::kMbarrierRules["early-arrival"];
  machine::report(actor.warp, {rule, actor.op, actor.lanes}, [&](findings::Finding& finding) {
    finding.message = concat("this arrival races with the copies that end phase ", phase, " of ", barrier.describe());
    finding.notes = {machine::remark("that phase has all its arrivals, so a GPU faults unless its bytes have come; "
                                     "wait for it to end first")};
  });
  // The arrival has no room. It needs no second finding to say so.
  if (barrier.phase() == phase && actor.warp.grid->checks.reports(rule))
    throw machine::Halt();
}

/// The lanes arrive at once, so all must fit into the phase; each gets the state as the lanes before it left it.
void arriveAtMbarrier(const Actor& actor, machine::Place place) {
  const MbarrierMode mode = mbarrierModeOf(actor.op);
  Warp& warp = actor.warp;
  Mbarrier& barrier = changedMbarrier(actor, place);
  const auto arrivalsOf = [&](unsigned lane) { return mode.expects ? 1 : countOfLane(actor, lane); };
  std::uint64_t total = 0;
  for (const unsigned lane : Lanes(actor.lanes))
    total += arrivalsOf(lane);
  if (barrier.pending() == 0)
    rushEarlyArrival(actor, barrier);
  barrier.requireRoomFor(actor, total);

  warp.grid->notify(&machine::Observer::onPhaseArrive, warp, actor.lanes,
                    machine::PhaseEvent{barrier.name(), mode.order, mode.scope});
  const std::uint64_t phase = barrier.phase();
  for (const unsigned lane : Lanes(actor.lanes)) {
    // On an H200 the low word is zero, or under .noComplete the lanes that arrive.
    const std::uint64_t state = barrier.state() >> 32 << 32 | (mode.mustNotComplete ? actor.lanes : 0);
    if (mode.expects)
      barrier.expectBytes(actor, countOfLane(actor, lane));
    barrier.arrive(actor, arrivalsOf(lane), mode.drops);
    warp.write(actor.op.dst[0], lane, state);
  }
  machine::markDefined(*warp.frame, actor.op.dst[0], actor.lanes);
  if (mode.mustNotComplete && barrier.phase() != phase)
    machine::report(warp, {findings::kMbarrierRules["no-complete-completes"], actor.op, actor.lanes},
                    [&](findings::Finding& finding) {
                      finding.message =
                          concat("an arrival marked .noComplete completes the phase of ", barrier.describe());
                    });
}

/// The lanes whose phase is not the current one.
LaneMask lanesPastTheirPhase(const Actor& actor, const Mbarrier& barrier) {
  const bool byParity = mbarrierModeOf(actor.op).byParity;
  LaneMask past = 0;
  for (const unsigned lane : Lanes(actor.lanes)) {
    const std::uint64_t value = actor.warp.read(actor.op.src[1], lane);
    const bool parity = byParity ? value % 2 != 0 : Mbarrier::parityOf(value);
    past |= parity != (barrier.phase() % 2 != 0) ? laneBit(lane) : 0;
  }
  return past;
}

void checkParities(const Actor& actor) {
  LaneMask wrong = 0;
  for (const unsigned lane : Lanes(mbarrierModeOf(actor.op).byParity ? actor.lanes : 0))
    wrong |= actor.warp.read(actor.op.src[1], lane) > 1 ? laneBit(lane) : 0;
  if (wrong != 0)
    machine::report(actor.warp, {findings::kMbarrierRules["mbarrier-operand-out-of-range"], actor.op, wrong},
                    [&](findings::Finding& finding) {
                      finding.message = concat("the parity of this wait is ",
                                               actor.warp.read(actor.op.src[1], lowestLane(wrong)), ", and not 0 or 1");
                      finding.notes = {machine::remark("its lowest bit was taken; mask it with 1")};
                    });
}

/// No wait blocks. The first that finds a phase open fails whatever is in flight, so that a missing loop shows.
void testMbarrier(const Actor& actor, machine::Place place) {
  Warp& warp = actor.warp;
  requireOwnMbarrier(actor, place);
  Mbarrier& barrier = mbarriersOf(actor).at(actor, place);
  checkParities(actor);
  LaneMask past = lanesPastTheirPhase(actor, barrier);
  bool givesWay = false;
  if (past != actor.lanes && barrier.noteFailedWait(actor.op)) {
    const std::uint64_t phase = barrier.phase();
    machine::AsyncState::of(warp).hurry(barrier);
    // One warp alone drives tcgen05, and kernels count on the others seeing each phase before it ends the next.
    givesWay = barrier.phase() != phase && warp.grid->kernel->needs.tensorMemory;
    if (givesWay)
      warp.sliceEnd = warp.steps;
    else
      past |= lanesPastTheirPhase(actor, barrier);
  }
  machine::Access access = kMbarrierUpdate;
  access.kind = machine::AccessKind::Load;
  announceAt(actor, place, access);
  if (past != 0) {
    barrier.noteEndSeen();
    const MbarrierMode mode = mbarrierModeOf(actor.op);
    warp.grid->notify(&machine::Observer::onPhaseSeen, warp, past,
                      machine::PhaseEvent{barrier.name(), mode.order, mode.scope});
  }
  if (past != actor.lanes && !givesWay)
    machine::AsyncState::of(warp).noteFailedWait({warp, actor.op, actor.lanes & ~past});
  warp.notePoll(barrier.phase() << 32 | barrier.name());
  warp.setPredicate(actor.op.dst[0], past, actor.lanes);
  machine::markDefined(*warp.frame, actor.op.dst[0], actor.lanes);
}

/// Only copies that ptxi refuses can leave a report, so it is always zero.
void testMbarrierForReport(const Actor& actor, machine::Place place) {
  testMbarrier(actor, place);
  for (const Slot& report : actor.op.destinations().subspan(1)) {
    if (report.kind == machine::RowKind::Predicate)
      actor.warp.setPredicate(report, 0, actor.lanes);
    else
      actor.warp.fill(report, actor.lanes, 0);
    machine::markDefined(*actor.warp.frame, report, actor.lanes);
  }
}

/// Every mbarrier has the first layout, since ptxi refuses to initialise one with the second.
template <bool IsFirst>
void testLayout(const Actor& actor, machine::Place place) {
  requireOwnMbarrier(actor, place);
  mbarriersOf(actor).at(actor, place);
  actor.warp.setPredicate(actor.op.dst[0], IsFirst ? kAllLanes : 0, actor.lanes);
  machine::markDefined(*actor.warp.frame, actor.op.dst[0], actor.lanes);
}

void arriveAfterCopies(const Actor& actor, machine::Place place) {
  Warp& warp = actor.warp;
  requireOwnMbarrier(actor, place);
  machine::AsyncState& state = machine::AsyncState::of(warp);
  Mbarrier& barrier = state.mbarriers.at(actor, place);
  if (mbarrierModeOf(actor.op).raisesPending)
    barrier.raisePending(actor);
  machine::AsyncTicket ticket = state.newTicket(machine::AsyncQueue::Copy, machine::Proxy::Generic);
  ticket.barrier = barrier.name();
  if (warp.observed)
    warp.grid->notify(&machine::Observer::onAsyncAccess, warp, actor.op, kMbarrierUpdate,
                      footprintAt(actor, place, kMbarrierUpdate), ticket);
  state.issue({.warp = &warp, .op = &actor.op, .lanes = actor.lanes, .ticket = ticket, .barrier = place});
}

template <void (*Body)(const Actor&, machine::Place)>
Semantics onMbarrier(const Instruction& instruction) {
  const bool waits = instruction.has("test_wait") || instruction.has("try_wait");
  const MbarrierMode mode = {instruction.space(),
                             orderOf(instruction, waits ? machine::Order::Acquire : machine::Order::Release),
                             scopeOf(instruction, machine::Scope::Block),
                             instruction.has("arrive_drop"),
                             instruction.has("expect_tx"),
                             instruction.has("noComplete"),
                             instruction.has("parity"),
                             !instruction.has("noinc")};
  return {.handler = atEachMbarrier<Body>, .flags = machine::packFlags(mode), .flow = Flow::Custom};
}

std::string checkOrderWithScope(const Instruction& instruction) {
  const bool ordered = instruction.has("relaxed") || instruction.has("release") || instruction.has("acquire");
  if (ordered != (instruction.has("cta") || instruction.has("cluster")))
    return "an mbarrier operation names both its order and its scope, or neither";
  return {};
}

std::string checkArrival(const Instruction& instruction) {
  if (instruction.space() == ir::Space::SharedCluster && !instruction.operands[0].is(ir::Operand::Kind::Sink))
    return "an arrival in .shared::cluster gives no state, so its destination must be '_'";
  const ir::Operand& last = instruction.operands.back();
  if (!instruction.has("expect_tx") && last.is(ir::Operand::Kind::Immediate) && last.value == 0)
    return "the count of an arrival must be positive";
  return checkOrderWithScope(instruction);
}

Semantics pendingCount(const Instruction& /*instruction*/) { return scalar<Mbarrier::pendingIn>(); }

constexpr Effects kResets = {.operands = {writes(Role::Mbarrier)}};
constexpr Effects kCountsBytes = {.operands = {updates(Role::Mbarrier), Role::ByteCount}};
constexpr Effects kArrives = {.operands = {Role::Value, updates(Role::Mbarrier)}, .opaque = true};
constexpr Effects kArrivesAfterCopies = orders(AsyncClass::Copy, AsyncStep::Commit).with(0, updates(Role::Mbarrier));

constexpr Effects testing(Role phase) { return {ValueFlow::Compared, {Role::Value, reads(Role::Mbarrier), phase}}; }

constexpr Effects testingForReport(Role phase) {
  return {ValueFlow::Compared, {Role::Value, Role::Value, reads(Role::Mbarrier), phase}};
}
constexpr Effects kTestsLayout = {ValueFlow::Compared, {Role::Value, reads(Role::Mbarrier)}};

#define PTXI_OWN " ?shared|shared::cta@78/80 .b64"
#define PTXI_ANY " ?shared|shared::cta@78/80|shared::cluster@80/90 .b64"
#define PTXI_RELEASE " ?release@80/80|relaxed@86/90 ?cta@80/80|cluster@80/90"
#define PTXI_ACQUIRE " ?acquire@80/80|relaxed@86/90 ?cta@80/80|cluster@80/90"
#define PTXI_PRIMARY " .phase_type::primary" PTXI_ACQUIRE PTXI_OWN

// clang-format off
constexpr Form kMbarrierForms[] = {
    {"mbarrier.init ?layout::v0@93/90" PTXI_OWN, "[a], n:u32", since(70, 80), kResets.with(1, Role::Arrivals),
     onMbarrier<initialiseMbarrier>},
    {"mbarrier.inval" PTXI_OWN, "[a]", since(70, 80), kResets,
     onMbarrier<invalidateMbarrier>},
    {"mbarrier.expect_tx ?relaxed ?cta|cluster" PTXI_ANY, "[a], n:u32", since(80, 90), kCountsBytes,
     onMbarrier<countBytes<&Mbarrier::expectBytes>>, checkOrderWithScope},
    {"mbarrier.complete_tx ?relaxed ?cta|cluster" PTXI_ANY, "[a], n:u32", since(80, 90), kCountsBytes,
     onMbarrier<countBytes<&Mbarrier::completeBytes>>, checkOrderWithScope},
    {"mbarrier.arrive|arrive_drop" PTXI_RELEASE PTXI_ANY, "d_, [a]", since(70, 80), kArrives,
     onMbarrier<arriveAtMbarrier>, checkArrival},
    {"mbarrier.arrive|arrive_drop" PTXI_RELEASE PTXI_ANY, "d_, [a], n:u32", since(78, 90), kArrives.with(2, Role::ArrivalCount),
     onMbarrier<arriveAtMbarrier>, checkArrival},
    {"mbarrier.arrive|arrive_drop.expect_tx" PTXI_RELEASE PTXI_ANY, "d_, [a], n:u32", since(80, 90), kArrives.with(2, Role::ByteCount),
     onMbarrier<arriveAtMbarrier>, checkArrival},
    {"mbarrier.arrive|arrive_drop .noComplete ?release@80/80 ?cta@80/80" PTXI_OWN, "d_, [a], n:u32", since(70, 80), kArrives.with(2, Role::ArrivalCount),
     onMbarrier<arriveAtMbarrier>, checkArrival},
    {"mbarrier.test_wait" PTXI_ACQUIRE PTXI_OWN, "p, [a], s", since(70, 80), testing(Role::MbarrierState),
     onMbarrier<testMbarrier>, checkOrderWithScope},
    {"mbarrier.test_wait.parity ?phase_type::conditional@93/90" PTXI_ACQUIRE PTXI_OWN, "p, [a], s:u32#0..1", since(71, 80), testing(Role::PhaseParity),
     onMbarrier<testMbarrier>, checkOrderWithScope},
    {"mbarrier.try_wait" PTXI_ACQUIRE PTXI_OWN, "p, [a], s, t:u32?", since(78, 90), testing(Role::MbarrierState),
     onMbarrier<testMbarrier>, checkOrderWithScope},
    {"mbarrier.try_wait.parity ?phase_type::conditional@93/90" PTXI_ACQUIRE PTXI_OWN, "p, [a], s:u32#0..1, t:u32?", since(78, 90), testing(Role::PhaseParity),
     onMbarrier<testMbarrier>, checkOrderWithScope},
    {"mbarrier.test_wait" PTXI_PRIMARY, "p|q?, data:b8?, [a], s", since(93, 90), testingForReport(Role::MbarrierState),
     onMbarrier<testMbarrierForReport>, checkOrderWithScope},
    {"mbarrier.test_wait.parity" PTXI_PRIMARY, "p|q?, data:b8?, [a], s:u32#0..1", since(93, 90), testingForReport(Role::PhaseParity),
     onMbarrier<testMbarrierForReport>, checkOrderWithScope},
    {"mbarrier.try_wait" PTXI_PRIMARY, "p|q?, data:b8?, [a], s, t:u32?", since(93, 90), testingForReport(Role::MbarrierState),
     onMbarrier<testMbarrierForReport>, checkOrderWithScope},
    {"mbarrier.try_wait.parity" PTXI_PRIMARY, "p|q?, data:b8?, [a], s:u32#0..1, t:u32?", since(93, 90), testingForReport(Role::PhaseParity),
     onMbarrier<testMbarrierForReport>, checkOrderWithScope},
    {"mbarrier.check_layout .layout::v0" PTXI_OWN, "p, [a]", since(93, 90), kTestsLayout, onMbarrier<testLayout<true>>},
    {"mbarrier.check_layout .layout::v1" PTXI_OWN, "p, [a]", since(93, 90), kTestsLayout, onMbarrier<testLayout<false>>},
    {"mbarrier.pending_count ?layout::v0@93/90 .b64", "d:u32, s", since(70, 80), kCompares.with(1, Role::MbarrierState), pendingCount},
    {"cp.async.mbarrier.arrive ?noinc" PTXI_OWN, "[a]", since(70, 80), kArrivesAfterCopies, onMbarrier<arriveAfterCopies>},
};
// clang-format on

#undef PTXI_OWN
#undef PTXI_ANY
#undef PTXI_RELEASE
#undef PTXI_ACQUIRE
#undef PTXI_PRIMARY

} // namespace

std::span<const Form> mbarrierForms() { return kMbarrierForms; }

} // namespace ptxi::isa
