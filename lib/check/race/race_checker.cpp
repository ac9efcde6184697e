#include "check/race/race_checker.h"

#include "check/race/access_check.h"
#include "check/race/history/deferred_accesses.h"
#include "check/race/order/phase_order.h"
#include "check/race/order/release_sequences.h"
#include "check/race/pending_races.h"
#include "check/race/volatile_rules.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/sync/barrier.h"
#include "support/setting.h"
#include "support/text.h"

#include <utility>

namespace ptxi::check {
namespace {

using machine::Access;
using machine::AccessKind;
using machine::AsyncTicket;
using machine::Block;
using machine::Cluster;
using machine::Footprint;
using machine::Op;
using machine::Order;
using machine::PhaseEvent;
using machine::Warp;

/// Shared memory is small and its history short, so it pays to tidy late. Stores are held against each other, though.
constexpr unsigned kSharedTidyFrom = 256;
constexpr unsigned kSharedTidyStoresFrom = 16;
constexpr unsigned kGlobalTidyFrom = 4;

std::uint64_t budgetOf(const machine::Grid& grid) {
  constexpr std::uint64_t kTimesTheBuffers = 8;
  constexpr std::uint64_t kAtLeast = std::uint64_t{2} << 30;
  return grid.limits.raceMemory.value_or(std::max(kTimesTheBuffers * grid.memory->bytesInUse(), kAtLeast));
}

struct ClusterState {
  PhaseOrder phases;
  ReleaseSequences sharedSequences;
  /// The global regions that it has touched lately, by their ids.
  std::array<std::pair<const machine::Region*, Shadow*>, 32> recent{};
  History global;
  Expenses expenses;
  bool publishedShared = false;
  bool publishedGlobal = false;
};

struct BlockState {
  BlockOrder* order = nullptr;
  PendingRaces* pending = nullptr;
  ClusterState* cluster = nullptr;
  std::optional<Shadow> shadow;
  History shared;
  DeferredAccesses deferred;
  /// The last store that came with its values, and has been checked by the time of its onAccess.
  const Op* checkedStore = nullptr;

  void forgetShared() {
    ++shared.generation;
    deferred.clear();
  }
};

BlockState& stateOf(Block& block) { return block.attachments.get<BlockState>(); }
BlockState& stateOf(const Warp& warp) { return stateOf(*warp.block); }

Mark completionOf(const Warp& warp, LaneMask lanes, const AsyncTicket& ticket) {
  return {Track(warp.index, ticket), lanes, ticket.number + 1};
}

View viewOf(const Warp& warp, const Mark& mark) {
  return View(Clock(static_cast<BlockId>(warp.block->index), 0, std::span(&mark, 1)));
}

class RaceChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }

  void onLaunchBegin(const machine::Grid& grid) override {
    shadows_.begin(grid);
    lockstep_ = grid.arch->convergedLanesOrdered;
    clusterSize_ = grid.clusterSize.volume();
    facts_.emplace(grid);
    budget_.reset(budgetOf(grid));
    clockBytesBefore_ = Clock::bytesOnThisThread();
    barriersEndHistory_ = clusterSize_ == 1 && !grid.kernel->needs.asyncWork;
    for (const machine::SharedVariable& variable : grid.kernel->shared)
      sharedBytes_ = std::max<std::uint64_t>(sharedBytes_, variable.offset + variable.size);
  }

  void onClusterBegin(Cluster& cluster) override {
    auto& state = cluster.attachments.get<ClusterState>();
    state.phases.clear();
    state.sharedSequences.clear();
    state.publishedShared = state.publishedGlobal = false;
    state.global = {.launch = &*facts_,
                    .expenses = &state.expenses,
                    .fullLevel = kScopeCount - 1,
                    .tidyFrom = kGlobalTidyFrom,
                    .tidyStoresFrom = kGlobalTidyFrom,
                    .spansBlocks = true,
                    .contended = cluster.grid->concurrent};
    for (Block& block : cluster.blocks) {
      BlockState& own = stateOf(block);
      if (own.cluster == nullptr)
        prepare(block, state);
      own.order->begin(block);
      own.pending->begin(block, facts_->sites);
      own.forgetShared();
      if (facts_->sites.exchangesVolatileData())
        VolatileRules::begin(block);
    }
  }

  void onBlockEnd(Block& block) override { stateOf(block).pending->endBlock(); }

  void onClusterEnd(Cluster& cluster) override {
    if (cluster.attachments.get<ClusterState>().publishedGlobal)
      return globalSequences_.endCluster(cluster.index);
    for (const Block& block : cluster.blocks)
      facts_->blocks.note(static_cast<BlockId>(block.index), BlockFacts::Abandoned);
  }

  void beforeStore(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                   const machine::StoredValues& values) override {
    BlockState& state = stateOf(warp);
    state.checkedStore = &op;
    check(state, {warp, op, access, footprint, &values});
  }

  [[gnu::flatten]] void onAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint) override {
    BlockState& state = stateOf(warp);
    // A tiled kernel does this most.
    const bool readsTile =
        footprint.inQuarters && access.kind == AccessKind::Load && footprint.region->block != nullptr;
    if (readsTile && barriersEndHistory_ && !lockstep_ && access.order == Order::Weak &&
        state.deferred.deferLoadInQuarters(Placement::of(footprint, sharedBaseOf(footprint), access.size), op,
                                           state.order->now(warp.index)))
      return;
    if (state.checkedStore != &op)
      checkLanded(state, warp, op, access, footprint);
  }

  void onAsyncAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                     const AsyncTicket& ticket) override {
    if (footprint.region->space != ir::Space::Tensor)
      check(stateOf(warp), {warp, op, access, footprint, nullptr, &ticket});
  }

  void onFree(Warp& warp, const Op& op, unsigned lane, const machine::Region& region) override {
    if (region.allocatedSize == 0)
      return;
    const Access access = {static_cast<std::uint32_t>(region.allocatedSize), AccessKind::Store};
    const Footprint whole = {
        .lanes = laneBit(lane), .region = warp.grid->memory->region(region.id), .base = region.base};
    check(stateOf(warp), {warp, op, access, whole, nullptr, nullptr, true});
  }

  void onFence(Warp& warp, const Op& /*op*/, LaneMask lanes, Order order, machine::Scope scope) override {
    converged(warp).fence(warp.index, lanes, order, levelOf(scope));
  }

  void onRestrictedFence(Warp& warp, LaneMask lanes, machine::FenceRestriction restriction) override {
    converged(warp).restrictedFence(warp.index, lanes, restriction);
  }

  void onProxyFence(Warp& warp, const Op& op, LaneMask lanes) override {
    converged(warp).proxyFence(warp.index, lanes, machine::unpackFlags<ir::Space>(op.flags));
  }

  // Lanes that run together are brought into order whenever one of them acts, and when they part.
  void onSplit(Warp& warp, const Op& /*op*/, LaneMask taken, LaneMask others, const Op* /*rejoin*/) override {
    if (lockstep_)
      stateOf(warp).order->converge(warp, taken | others);
  }

  void onExit(Warp& warp, LaneMask lanes) override {
    if (lockstep_ && warp.live != 0)
      stateOf(warp).order->converge(warp, warp.active | lanes);
  }

  void onWarpBarrier(Warp& warp, const Op& /*op*/, LaneMask lanes) override {
    stateOf(warp).order->warpBarrier(warp, lanes);
  }

  void onBarrierArrive(Warp& warp, const Op& op, unsigned barrier, bool waits) override {
    if (machine::unpackFlags<machine::BarrierMode>(op.flags).counted)
      stateOf(warp).order->arriveAtCountedBarrier(warp.index, barrier, waits);
  }

  void onBarrierRelease(Block& block, unsigned barrier, std::uint64_t warps) override {
    BlockState& state = stateOf(block);
    if (state.order->releaseBarrier(barrier, warps) && barriersEndHistory_)
      state.forgetShared();
  }

  void onAsyncWait(Warp& warp, LaneMask lanes, const AsyncTicket& ticket) override {
    BlockOrder& order = *stateOf(warp).order;
    if (ticket.queue == machine::AsyncQueue::Wgmma)
      order.acquire(warp.index, lanes, viewOf(warp, completionOf(warp, kAllLanes, ticket)));
    else
      order.waitFor(warp.index, completionOf(warp, lanes, ticket));
  }

  void onAsyncSignal(Warp& warp, LaneMask lanes, const AsyncTicket& ticket) override {
    stateOf(warp).cluster->phases.signal(ticket.barrier, viewOf(warp, completionOf(warp, lanes, ticket)));
  }

  void onPhaseArrive(Warp& warp, LaneMask lanes, const PhaseEvent& arrival) override {
    stateOf(warp).cluster->phases.arrive(warp, lanes, arrival);
  }

  void onPhaseEnd(Cluster& cluster, machine::PhasedBarrier barrier) override {
    cluster.attachments.get<ClusterState>().phases.endPhase(barrier);
  }

  void onPhaseSeen(Warp& warp, LaneMask lanes, const PhaseEvent& wait) override {
    stateOf(warp).cluster->phases.see(warp, lanes, wait);
  }

private:
  void prepare(Block& block, ClusterState& cluster) const {
    BlockState& state = stateOf(block);
    state.order = &BlockOrder::of(block);
    state.pending = &PendingRaces::of(block);
    state.cluster = &cluster;
    state.shared = {.shadow = &state.shadow.emplace(sharedBytes_),
                    .launch = &*facts_,
                    .expenses = &cluster.expenses,
                    .fullLevel = clusterSize_ > 1 ? 1U : 0U,
                    .tidyFrom = kSharedTidyFrom,
                    .tidyStoresFrom = kSharedTidyStoresFrom};
    state.deferred.resize(sharedBytes_);
  }

  BlockOrder& converged(const Warp& warp) const {
    BlockOrder& order = *stateOf(warp).order;
    if (lockstep_)
      order.converge(warp, warp.active);
    return order;
  }

  void check(BlockState& state, const CurrentAccess& current) {
    if (current.access.kind != AccessKind::Load)
      state.pending->noteWrite(current.warp.index, current.op, current.footprint.lanes);
    if (gaveUp_.load(std::memory_order_relaxed)) [[unlikely]]
      return;
    if (lockstep_)
      state.order->converge(current.warp, current.warp.active);
    const machine::Region& region = *current.footprint.region;
    if (region.space != ir::Space::Shared)
      checkGlobal(state, current);
    else if (!barriersEndHistory_ || !defer(state, current))
      checkShared(state, current);
  }

  [[gnu::noinline]] void checkLanded(BlockState& state, Warp& warp, const Op& op, const Access& access,
                                     const Footprint& footprint) {
    check(state, {warp, op, access, footprint});
  }

  static std::uint64_t sharedBaseOf(const Footprint& footprint) {
    return footprint.region->base & machine::kSharedOffsetMask;
  }

  bool defer(BlockState& state, const CurrentAccess& current) const {
    const Access& access = current.access;
    const unsigned warp = current.warp.index;
    const Placement placement = Placement::of(current.footprint, sharedBaseOf(current.footprint), access.size);
    const bool quiet = access.kind == AccessKind::Load
                           ? access.order == Order::Weak && placement.isScalarOrVector()
                           : access.kind == AccessKind::Atomic && access.order == Order::Relaxed && access.size == 4 &&
                                 !state.order->publishes(warp, access) && !state.cluster->publishedShared &&
                                 !facts_->sites.exchangesVolatileData();
    return state.deferred.defer(placement, current.op, state.order->now(warp), access.kind, quiet, state.shared);
  }

  static void checkShared(BlockState& state, const CurrentAccess& current) {
    Block& owner = *current.footprint.region->block;
    const History& history = (&owner == current.warp.block ? state : stateOf(owner)).shared;
    if (checkAccess(current, *state.order, history, sharedBaseOf(current.footprint))) {
      state.cluster->publishedShared = true;
      state.cluster->sharedSequences.update(*state.order, current);
    }
  }

  void checkGlobal(BlockState& state, const CurrentAccess& current) {
    ClusterState& cluster = *state.cluster;
    const machine::Region& region = *current.footprint.region;
    auto& recent = cluster.recent[region.id % cluster.recent.size()];
    if (recent.first != &region)
      recent = {&region, &shadows_.of(region)};
    Shadow& shadow = *recent.second;
    if (!shadow.writable.load(std::memory_order_relaxed)) {
      if (current.access.kind != AccessKind::Load)
        return expectWrites(state, shadow, current);
      if (!shadow.skippedReads.load(std::memory_order_relaxed))
        shadow.skippedReads = true;
      return;
    }
    cluster.global.shadow = &shadow;
    if (checkAccess(current, *state.order, cluster.global, region.base % kLineBytes) && facts_->sites.observesGlobal())
      followSequences(state, current);
    if (!cluster.expenses.settle(budget_)) [[unlikely]]
      giveUp(*current.warp.worker);
  }

  /// A wild index has carried a write into a buffer that no address of a write is made from.
  [[gnu::noinline]] void expectWrites(BlockState& state, Shadow& shadow, const CurrentAccess& current) {
    shadow.writable = true;
    if (shadow.skippedReads)
      machine::noteIncomplete(*current.warp.worker,
                              {findings::FindingKind::DataRace,
                               concat("a write strayed into ", current.footprint.region->describe(),
                                      ", whose earlier reads were not recorded because it looked like an input")});
    checkGlobal(state, current);
  }

  [[gnu::noinline]] void followSequences(BlockState& state, const CurrentAccess& current) {
    state.cluster->publishedGlobal |= state.order->publishes(current.warp.index, current.access);
    globalSequences_.update(*state.order, current);
    const std::int64_t bytes = globalSequences_.bytes() + Clock::bytesOnThisThread() - clockBytesBefore_;
    state.cluster->expenses.add(bytes - std::exchange(chargedForOrder_, bytes));
  }

  [[gnu::noinline]] void giveUp(machine::Worker& worker) {
    gaveUp_ = true;
    machine::noteIncomplete(worker, {findings::FindingKind::DataRace,
                                     concat("the history of the launch outgrew ", byteSize(budget_.limit()),
                                            ", so its later accesses were not checked"),
                                     Setting::MaxRaceMemory});
  }

  bool lockstep_ = false;
  /// Whether a barrier of the whole block leaves nothing in shared memory that could still race.
  bool barriersEndHistory_ = false;
  unsigned clusterSize_ = 1;
  std::uint64_t sharedBytes_ = 0;
  std::optional<LaunchFacts> facts_;
  GlobalShadows shadows_;
  ReleaseSequences globalSequences_;
  Budget budget_;
  std::int64_t clockBytesBefore_ = 0;
  /// The bytes of sequences and clocks that the budget has been told of.
  std::int64_t chargedForOrder_ = 0;
  std::atomic<bool> gaveUp_ = false;
};

} // namespace

std::unique_ptr<machine::Observer> makeRaceChecker() { return std::make_unique<RaceChecker>(); }

} // namespace ptxi::check
