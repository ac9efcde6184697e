#include "check/race/race_checker.h"

#include "check/race/access_check.h"
#include "check/race/deferred_accesses.h"
#include "check/race/release_sequences.h"
#include "machine/grid.h"
#include "machine/sync/barrier.h"

#include <llvm/ADT/STLExtras.h>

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
using machine::PhasedBarrier;
using machine::Warp;

/// Shared memory is small and its history short, so it pays to compact late.
constexpr unsigned kSharedCompactFrom = 256;
constexpr unsigned kGlobalCompactFrom = 8;
/// Where blocks cannot synchronise, two of them witness every race: a later access is from at most one.
constexpr unsigned kBlocksKeptIfUnordered = 2;
constexpr unsigned kBlocksKept = 8;

/// Numbers the clusters as they start, and knows up to which of them all have ended without a release.
class ClusterSerials {
public:
  void start(History& history) {
    const std::lock_guard lock(mutex_);
    history.serial = ++started_;
    running_.push_back(history.serial);
    history.abandonedBefore = std::min(running_.front(), firstRelease_);
  }
  void finish(const History& history, bool released) {
    const std::lock_guard lock(mutex_);
    running_.erase(llvm::lower_bound(running_, history.serial));
    if (released)
      firstRelease_ = std::min(firstRelease_, history.serial);
  }

private:
  std::mutex mutex_;
  std::uint32_t started_ = 0;
  std::uint32_t firstRelease_ = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> running_;
};

struct ClusterState {
  /// What has arrived at an mbarrier or the cluster's barrier, and what had when its last phase ended.
  struct Phases {
    View arrived;
    View ended;
  };

  std::map<PhasedBarrier, Phases> phases;
  ReleaseSequences releaseSequences; ///< In shared memory.
  /// The global regions that it has touched lately, by their ids.
  std::array<std::pair<const machine::Region*, Shadow*>, 32> recent{};
  History global;
  LongLines longLines;
  bool publishedShared = false;
  bool publishedGlobal = false;
};

struct BlockState {
  BlockOrder order;
  std::optional<Shadow> shadow;
  History shared;
  DeferredAccesses deferred;
  /// The last store that came with its values, and has been checked by the time of its onAccess.
  const Op* checkedStore = nullptr;
  ClusterState* cluster = nullptr;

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
  return {Clock(static_cast<BlockId>(warp.block->index), 0, std::span(&mark, 1))};
}

class RaceChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }

  void onLaunchBegin(const machine::Grid& grid) override {
    shadows_.begin(grid);
    lockstep_ = grid.arch->convergedLanesOrdered;
    clusterSize_ = grid.clusterSize.volume();
    global_ = {.fullLevel = kScopeCount - 1,
               .compactFrom = kGlobalCompactFrom,
               .blocksKept = (grid.kernel->ordersBlocks ? kBlocksKept : kBlocksKeptIfUnordered) + clusterSize_ - 1,
               .observesBlocks = grid.kernel->ordersBlocks,
               .contended = grid.concurrent};
    barriersEndHistory_ = clusterSize_ == 1 && !grid.kernel->needs.asyncWork;
    for (const machine::SharedVariable& variable : grid.kernel->shared)
      sharedBytes_ = std::max<std::uint64_t>(sharedBytes_, variable.offset + variable.size);
  }

  void onClusterBegin(Cluster& cluster) override {
    auto& state = cluster.attachments.get<ClusterState>();
    state.phases.clear();
    state.releaseSequences.clear();
    state.publishedShared = state.publishedGlobal = false;
    state.global = global_;
    state.global.longLines = &state.longLines;
    serials_.start(state.global);
    for (Block& block : cluster.blocks) {
      BlockState& own = stateOf(block);
      if (own.cluster == nullptr)
        prepare(own, state);
      own.order.begin(block, state.global.serial);
      own.forgetShared();
    }
  }

  void onClusterEnd(Cluster& cluster) override {
    const auto& state = cluster.attachments.get<ClusterState>();
    serials_.finish(state.global, state.publishedGlobal);
    if (state.publishedGlobal)
      releaseSequences_.endCluster(cluster.index);
  }

  void beforeStore(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                   const machine::StoredValues& values) override {
    BlockState& state = stateOf(warp);
    state.checkedStore = &op;
    check(state, {warp, op, access, footprint, &values});
  }

  [[gnu::flatten]] void onAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint) override {
    BlockState& state = stateOf(warp);
    // What a tiled kernel does most.
    const bool readsTile =
        footprint.inQuarters && access.kind == AccessKind::Load && footprint.region->block != nullptr;
    if (readsTile && barriersEndHistory_ && !lockstep_ && access.order == Order::Weak &&
        state.deferred.deferLoadInRuns(Placement::of(footprint, sharedBaseOf(footprint), access.size), op,
                                       state.order.now(warp.index)))
      return;
    if (state.checkedStore != &op)
      checkLanded(state, warp, op, access, footprint);
  }

  void onAsyncAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                     const AsyncTicket& ticket) override {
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

  void onProxyFence(Warp& warp, const Op& /*op*/, LaneMask lanes) override {
    converged(warp).proxyFence(warp.index, lanes);
  }

  // Lanes that run together are brought into order whenever one of them acts, and when they part.
  void onSplit(Warp& warp, const Op& /*op*/, LaneMask taken, LaneMask others, const Op* /*rejoin*/) override {
    if (lockstep_)
      stateOf(warp).order.converge(warp, taken | others);
  }

  void onExit(Warp& warp, LaneMask lanes) override {
    if (lockstep_ && warp.live != 0)
      stateOf(warp).order.converge(warp, warp.active | lanes);
  }

  void onWarpBarrier(Warp& warp, const Op& /*op*/, LaneMask lanes) override {
    stateOf(warp).order.warpBarrier(warp, lanes);
  }

  void onBarrierArrive(Warp& warp, const Op& op, unsigned barrier, bool waits) override {
    if (machine::unpackFlags<machine::BarrierMode>(op.flags).counted)
      stateOf(warp).order.arriveAtCountedBarrier(warp.index, barrier, waits);
  }

  void onBarrierRelease(Block& block, unsigned barrier, std::uint64_t warps) override {
    BlockState& state = stateOf(block);
    if (state.order.releaseBarrier(barrier, warps) && barriersEndHistory_)
      state.forgetShared();
  }

  void onAsyncWait(Warp& warp, LaneMask lanes, const AsyncTicket& ticket) override {
    BlockOrder& order = stateOf(warp).order;
    if (ticket.queue == machine::AsyncQueue::Wgmma)
      order.acquire(warp.index, lanes, viewOf(warp, completionOf(warp, kAllLanes, ticket)));
    else
      order.waitFor(warp.index, completionOf(warp, lanes, ticket));
  }

  void onAsyncSignal(Warp& warp, LaneMask lanes, const AsyncTicket& ticket) override {
    stateOf(warp).cluster->phases[ticket.barrier].arrived |= viewOf(warp, completionOf(warp, lanes, ticket));
  }

  // The scope of an mbarrier operation is not held against it: libraries signal other blocks with the default, .cta.
  void onPhaseArrive(Warp& warp, LaneMask lanes, PhasedBarrier barrier, Order order) override {
    BlockState& state = stateOf(warp);
    state.cluster->phases[barrier].arrived |=
        releases(order) ? state.order.release(warp.index, lanes) : state.order.fenced(warp.index, lanes, 0);
  }

  void onPhaseEnd(Cluster& cluster, PhasedBarrier barrier) override {
    ClusterState::Phases& phases = cluster.attachments.get<ClusterState>().phases[barrier];
    phases.ended = phases.arrived;
  }

  void onPhaseSeen(Warp& warp, LaneMask lanes, PhasedBarrier barrier, Order order) override {
    BlockState& state = stateOf(warp);
    const View& ended = state.cluster->phases[barrier].ended;
    if (acquires(order))
      state.order.acquire(warp.index, lanes, ended);
    else
      state.order.observe(warp.index, lanes, 0, ended);
  }

private:
  void prepare(BlockState& block, ClusterState& cluster) const {
    block.cluster = &cluster;
    block.shared = {.shadow = &block.shadow.emplace(sharedBytes_),
                    .fullLevel = clusterSize_ > 1 ? 1U : 0U,
                    .compactFrom = kSharedCompactFrom,
                    .blocksKept = clusterSize_};
    block.deferred.resize(sharedBytes_);
  }

  BlockOrder& converged(const Warp& warp) const {
    BlockOrder& order = stateOf(warp).order;
    if (lockstep_)
      order.converge(warp, warp.active);
    return order;
  }

  void check(BlockState& state, const CurrentAccess& current) {
    if (lockstep_)
      state.order.converge(current.warp, current.warp.active);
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

  static bool defer(BlockState& state, const CurrentAccess& current) {
    const Access& access = current.access;
    const unsigned warp = current.warp.index;
    const Placement placement = Placement::of(current.footprint, sharedBaseOf(current.footprint), access.size);
    const bool quiet = access.kind == AccessKind::Load
                           ? access.order == Order::Weak && placement.isScalarOrVector()
                           : access.kind == AccessKind::Atomic && access.order == Order::Relaxed && access.size == 4 &&
                                 !state.order.publishes(warp, access) && !state.cluster->publishedShared;
    return state.deferred.defer(placement, current.op, state.order.now(warp), access.kind, quiet, state.shared);
  }

  static void checkShared(BlockState& state, const CurrentAccess& current) {
    Block& owner = *current.footprint.region->block;
    const History& history = (&owner == current.warp.block ? state : stateOf(owner)).shared;
    if (checkAccess(current, state.order, history, sharedBaseOf(current.footprint))) {
      state.cluster->publishedShared = true;
      state.cluster->releaseSequences.update(state.order, current);
    }
  }

  void checkGlobal(BlockState& state, const CurrentAccess& current) {
    ClusterState& cluster = *state.cluster;
    const machine::Region& region = *current.footprint.region;
    auto& recent = cluster.recent[region.id % cluster.recent.size()];
    if (recent.first != &region)
      recent = {&region, &shadows_.of(region)};
    if (!recent.second->writable.load(std::memory_order_relaxed)) {
      if (current.access.kind == AccessKind::Load)
        return;
      recent.second->writable = true;
    }
    cluster.global.shadow = recent.second;
    if (checkAccess(current, state.order, cluster.global, region.base % kLineBytes)) {
      cluster.publishedGlobal = true;
      releaseSequences_.update(state.order, current);
    }
    cluster.global.condenseIfNeeded();
  }

  bool lockstep_ = false;
  /// Whether a barrier of the whole block leaves nothing in shared memory that could still race.
  bool barriersEndHistory_ = false;
  unsigned clusterSize_ = 1;
  std::uint64_t sharedBytes_ = 0;
  History global_; ///< What the clusters' views have in common.
  ClusterSerials serials_;
  GlobalShadows shadows_;
  ReleaseSequences releaseSequences_;
};

} // namespace

std::unique_ptr<machine::Observer> makeRaceChecker() { return std::make_unique<RaceChecker>(); }

} // namespace ptxi::check
