#include "check/race/race_checker.h"

#include "check/race/access_check.h"
#include "check/race/global_regions.h"
#include "check/race/history/tenant.h"
#include "check/race/order/phase_order.h"
#include "check/race/order/release_sequences.h"
#include "check/race/pending_races.h"
#include "check/race/screen/phase_uses.h"
#include "check/race/screen/shared_screen.h"
#include "check/race/volatile_rules.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/sync/barrier.h"
#include "support/setting.h"
#include "support/text.h"

#include <llvm/ADT/DenseMap.h>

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
constexpr std::uint32_t kPieceBytes = 16;

std::uint64_t budgetOf(const machine::Grid& grid) {
  constexpr std::uint64_t kTimesTheBuffers = 8;
  constexpr std::uint64_t kAtLeast = std::uint64_t{2} << 30;
  return grid.limits.raceMemory.value_or(std::max(kTimesTheBuffers * grid.memory->bytesInUse(), kAtLeast));
}

struct RegionOfCluster {
  GlobalRegion* state = nullptr;
  GlobalScreen::Log* log = nullptr;
};

struct ClusterState {
  PhaseOrder phases;
  ReleaseSequences sharedSequences;
  /// The global regions that it has touched.
  llvm::DenseMap<const machine::Region*, RegionOfCluster> regions;
  History global;
  Tenant tenant;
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
  std::optional<TileScreen> tiles;
  /// Blocks that can reach each other's shared memory have none.
  std::optional<SharedScreen> screen;
  /// Whether no two accesses to its shared memory can race before the next barrier.
  bool harmlessPhase = false;
  /// The last store that came with its values, and has been checked by the time of its onAccess.
  const Op* checkedStore = nullptr;
  /// Some input buffers that it has read, by the low bits of their ids.
  std::array<std::pair<const machine::Region*, const GlobalRegion*>, 8> inputs{};

  bool knowsAsInput(const machine::Region& region) const {
    const auto& [known, state] = inputs[region.id % inputs.size()];
    return known == &region && state->spared.load(std::memory_order_relaxed) == GlobalRegion::Spared::Loads;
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
    lockstep_ = grid.arch->convergedLanesOrdered;
    clusterSize_ = grid.clusterSize.volume();
    facts_.emplace(grid);
    regions_.emplace(grid, facts_->sites);
    phaseUses_.emplace(*grid.kernel);
    budget_.reset(budgetOf(grid));
    Clock::takeBytesOfThisThread();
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
                    .tenant = &state.tenant,
                    .fullLevel = kScopeCount - 1,
                    .tidyFrom = kGlobalTidyFrom,
                    .tidyStoresFrom = kGlobalTidyFrom,
                    .spansBlocks = true,
                    .isolatesBlocks = clusterSize_ == 1 && !facts_->sites.observesGlobal()};
    for (Block& block : cluster.blocks) {
      BlockState& own = stateOf(block);
      if (own.cluster == nullptr)
        prepare(block, state);
      own.order->begin(block);
      own.pending->begin(block, facts_->sites);
      if (own.screen)
        own.screen->beginBlock();
      else
        ++own.shared.generation;
      foreseePhase(own, block);
      if (facts_->sites.exchangesVolatileData())
        VolatileRules::begin(block);
    }
  }

  void onBlockEnd(Block& block) override { stateOf(block).pending->endBlock(); }

  void onClusterEnd(Cluster& cluster) override {
    auto& state = cluster.attachments.get<ClusterState>();
    state.global.contended = cluster.grid->concurrent;
    // This comes first, since the records of an abandoned block need far less room.
    for (const Block& block : cluster.blocks)
      if (!state.publishedGlobal)
        facts_->blocks.note(static_cast<BlockId>(block.index), BlockFacts::Abandoned);
    state.tenant.endAll(state.global);
    if (state.publishedGlobal) {
      const SpinLock lock(sequencesLocked_, cluster.grid->concurrent);
      globalSequences_.endCluster(cluster.index);
    }
  }

  void beforeStore(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                   const machine::StoredValues& values) override {
    BlockState& state = stateOf(warp);
    state.checkedStore = &op;
    check(state, {warp, op, access, footprint, &values});
  }

  void onAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint) override {
    BlockState& state = stateOf(warp);
    // Most accesses read a tile or an input.
    const bool isHarmless =
        access.kind == AccessKind::Load && access.order == Order::Weak && !lockstep_ &&
        (footprint.region->block != nullptr ? state.harmlessPhase : state.knowsAsInput(*footprint.region));
    if (!isHarmless && state.checkedStore != &op)
      checkLanded(state, warp, op, access, footprint);
  }

  void onAsyncAccess(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                     const AsyncTicket& ticket) override {
    if (ticket.queue == machine::AsyncQueue::TensorCore && access.kind == AccessKind::Load &&
        access.size % kPieceBytes == 0 && footprint.region->space == ir::Space::Shared && !lockstep_)
      checkPieces(warp, op, access, footprint, ticket);
    else if (footprint.region->space != ir::Space::Tensor)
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
    if (std::optional<SharedScreen>& screen = stateOf(warp).screen)
      screen->noteProxyFence();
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
    BlockState& state = stateOf(warp);
    state.order->warpBarrier(warp, lanes);
    if (state.screen)
      state.screen->noteWarpBarrier(warp, lanes);
  }

  void onBarrierArrive(Warp& warp, const Op& op, unsigned barrier, bool waits) override {
    if (machine::unpackFlags<machine::BarrierMode>(op.flags).counted)
      stateOf(warp).order->arriveAtCountedBarrier(warp.index, barrier, waits);
  }

  void onBarrierRelease(Block& block, unsigned barrier, std::uint64_t warps) override {
    BlockState& state = stateOf(block);
    if (state.order->releaseBarrier(barrier, warps) && state.screen) {
      state.screen->beginPhase();
      foreseePhase(state, block);
    }
  }

  void onAsyncWait(Warp& warp, LaneMask lanes, const AsyncTicket& ticket) override {
    BlockOrder& order = *stateOf(warp).order;
    if (ticket.queue == machine::AsyncQueue::Wgmma)
      order.acquire(warp.index, lanes, viewOf(warp, completionOf(warp, kAllLanes, ticket)));
    else
      order.waitFor(warp.index, completionOf(warp, lanes, ticket));
    if (std::optional<SharedScreen>& screen = stateOf(warp).screen; screen && ticket.queue == machine::AsyncQueue::Copy)
      screen->finishCopies(warp.index, lanes, ticket.number);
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
                    .tidyStoresFrom = kSharedTidyStoresFrom,
                    .isolatesBlocks = clusterSize_ == 1};
    state.tiles.emplace(state.shared, sharedBytes_);
    if (clusterSize_ == 1 && sharedBytes_ != 0)
      state.screen.emplace(state.shared, *state.tiles, *state.order, sharedBytes_, block.warps.size());
  }

  void foreseePhase(BlockState& state, const Block& block) const {
    state.harmlessPhase = state.screen && state.screen->startsClean() && phaseUses_->areAlike(block);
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
    if (gaveUp_.load(std::memory_order_relaxed) || current.access.size == 0) [[unlikely]]
      return;
    if (lockstep_) {
      state.order->converge(current.warp, current.warp.active);
      if (state.screen)
        state.screen->noteWarpBarrier(current.warp, current.warp.active);
    }
    if (current.footprint.region->space != ir::Space::Shared)
      checkGlobal(state, current);
    else if (state.screen)
      screenShared(state, current);
    else
      checkShared(state, current);
  }

  /// The screens take no lane that is longer than a vector, so they get the range in pieces. The history gets the rest
  /// whole, and so has one finding for it.
  void checkPieces(Warp& warp, const Op& op, Access access, const Footprint& whole, const AsyncTicket& ticket) {
    Footprint footprint = whole;
    BlockState& state = stateOf(warp);
    Access pieceAccess = access;
    pieceAccess.size = kPieceBytes;
    const CurrentAccess piece = {warp, op, pieceAccess, footprint, nullptr, &ticket};
    const Placement placement = Placement::of(footprint, sharedBaseOf(footprint), kPieceBytes);
    const auto passes = [&] {
      return (state.screen &&
              state.screen->take(placement, piece, epochOf(piece, *state.order), Claims::Use::Peek) == 0) ||
             passesTiles(state, stateOf(*footprint.region->block), piece);
    };
    for (; access.size != 0 && !gaveUp_.load(std::memory_order_relaxed) && placement.isAligned() && passes();
         access.size -= kPieceBytes)
      footprint.offsets[lowestLane(footprint.lanes)] += kPieceBytes;
    check(state, {warp, op, access, footprint, nullptr, &ticket});
  }

  [[gnu::noinline]] void checkLanded(BlockState& state, Warp& warp, const Op& op, const Access& access,
                                     const Footprint& footprint) {
    check(state, {warp, op, access, footprint});
  }

  static std::uint64_t sharedBaseOf(const Footprint& footprint) {
    return footprint.region->base & machine::kSharedOffsetMask;
  }

  /// Nothing if the screen cannot take the access.
  std::optional<SharedScreen::Use> screenedUseOf(const BlockState& state, const CurrentAccess& current) const {
    using enum Claims::Use;
    const Access& access = current.access;
    if (access.kind == AccessKind::Atomic) {
      const bool ordersNothing = access.order == Order::Relaxed && current.ticket == nullptr &&
                                 !state.order->publishes(current.warp.index, access) &&
                                 !state.cluster->publishedShared && !facts_->sites.exchangesVolatileData();
      return ordersNothing ? std::optional(Update) : std::nullopt;
    }
    if (access.order != Order::Weak)
      return std::nullopt;
    if (access.kind == AccessKind::Load)
      return current.ticket != nullptr ? Peek : Read;
    if (current.ticket == nullptr)
      return Write;
    return current.ticket->queue == machine::AsyncQueue::Copy ? std::optional(StartCopy) : std::nullopt;
  }

  void screenShared(BlockState& state, const CurrentAccess& current) const {
    const Placement placement = Placement::of(current.footprint, sharedBaseOf(current.footprint), current.access.size);
    const std::optional<SharedScreen::Use> use = screenedUseOf(state, current);
    if (!use || !placement.isAligned()) {
      state.screen->surrender(placement, current.ticket != nullptr);
      return checkShared(state, current);
    }
    if (state.harmlessPhase && current.ticket == nullptr && !facts_->sites.usesAsyncProxy())
      return;
    const LaneMask left = state.screen->take(placement, current, epochOf(current, *state.order), *use);
    if (left == placement.lanes) {
      checkShared(state, current);
    } else if (left != 0) {
      Footprint part = current.footprint;
      part.lanes = left;
      part.inQuarters = false;
      checkShared(state, {current.warp, current.op, current.access, part, current.values, current.ticket});
    }
  }

  /// Returns false if the history must judge the access.
  static bool passesTiles(const BlockState& state, BlockState& owners, const CurrentAccess& current) {
    const Access& access = current.access;
    const Placement placement = Placement::of(current.footprint, sharedBaseOf(current.footprint), access.size);
    const Epoch epoch = epochOf(current, *state.order);
    const bool weak = access.order == Order::Weak;
    if (access.kind == AccessKind::Load)
      return weak && &owners == &state && placement.isAligned() &&
             owners.tiles->takeLoad(current.warp, *state.order, placement, current.op, epoch,
                                    current.ticket != nullptr ? current.ticket->proxy : machine::Proxy::Generic);
    owners.tiles->beforeWrite(current.warp.index, weak && access.kind == AccessKind::Store ? state.order : nullptr,
                              placement, epoch);
    return false;
  }

  static void checkShared(BlockState& state, const CurrentAccess& current) {
    Block& owner = *current.footprint.region->block;
    BlockState& owners = &owner == current.warp.block ? state : stateOf(owner);
    if (passesTiles(state, owners, current))
      return;
    if (checkAccess(current, *state.order, owners.shared, sharedBaseOf(current.footprint))) {
      state.cluster->publishedShared = true;
      state.cluster->sharedSequences.update(*state.order, current);
    }
  }

  void checkGlobal(BlockState& state, const CurrentAccess& current) {
    ClusterState& cluster = *state.cluster;
    RegionOfCluster& known = cluster.regions[current.footprint.region];
    if (known.state == nullptr) [[unlikely]]
      known.state = &regions_->of(current);
    GlobalRegion& region = *known.state;
    const GlobalRegion::Spared spared = region.spared.load(std::memory_order_relaxed);
    if (spared == GlobalRegion::Spared::Nothing || !spare(state, region, spared, current))
      judgeGlobal(state, known, current);
    if (!cluster.expenses.settle(budget_)) [[unlikely]]
      giveUp(*current.warp.worker);
  }

  /// Returns false if a wild index has carried the access into a buffer that the code does not lead it to.
  bool spare(BlockState& state, GlobalRegion& region, GlobalRegion::Spared spared, const CurrentAccess& current) {
    const Access& access = current.access;
    const bool isInput = spared == GlobalRegion::Spared::Loads;
    if (isInput ? access.kind != AccessKind::Load : !region.spares(spared, current)) {
      noteStray(region, spared, current);
      return false;
    }
    if (!region.sparedAny.load(std::memory_order_relaxed))
      region.sparedAny = true;
    if (const machine::Region* input = current.footprint.region; isInput)
      state.inputs[input->id % state.inputs.size()] = {input, &region};
    if (spared != GlobalRegion::Spared::StrongAccesses || !facts_->sites.observesGlobal())
      return true;
    if (!region.published && state.order->publishes(current.warp.index, access))
      region.published = true;
    if (region.published)
      followSequences(state, current);
    return true;
  }

  [[gnu::noinline]] static void noteStray(GlobalRegion& region, GlobalRegion::Spared spared,
                                          const CurrentAccess& current) {
    const bool isInput = spared == GlobalRegion::Spared::Loads;
    const char* const look =
        spared == GlobalRegion::Spared::StrongAccesses ? "looked atomic" : "looked like stores of one value";
    region.spared = GlobalRegion::Spared::Nothing;
    if (region.sparedAny)
      machine::noteIncomplete(
          *current.warp.worker,
          {findings::FindingKind::DataRace,
           concat(isInput ? "a write" : "an access", " strayed into ", current.footprint.region->describe(),
                  isInput ? ", whose earlier reads were not recorded because it looked like an input"
                          : concat(", whose earlier accesses were not recorded because all ", look))});
  }

  [[gnu::noinline]] void judgeGlobal(BlockState& state, RegionOfCluster& known, const CurrentAccess& current) {
    GlobalRegion& region = *known.state;
    History& history = state.cluster->global;
    history.shadow = &region.shadow;
    history.contended = current.warp.grid->concurrent;
    const std::uint64_t base = current.footprint.region->base % kLineBytes;
    if (!region.screen.isClosed()) {
      if (known.log == nullptr)
        known.log = &region.screen.newLog();
      if (region.screen.take(*known.log, current, Placement::of(current.footprint, base, current.access.size),
                             state.order->now(current.warp.index), history))
        return;
      region.screen.close(history);
    }
    if ((checkAccess(current, *state.order, history, base) || region.published) && facts_->sites.observesGlobal())
      followSequences(state, current);
  }

  [[gnu::noinline]] void followSequences(BlockState& state, const CurrentAccess& current) {
    state.cluster->publishedGlobal |= state.order->publishes(current.warp.index, current.access);
    const SpinLock lock(sequencesLocked_, current.warp.grid->concurrent);
    globalSequences_.update(*state.order, current);
    const std::int64_t bytes = globalSequences_.bytes();
    state.cluster->expenses.add(bytes - std::exchange(chargedForSequences_, bytes) + Clock::takeBytesOfThisThread());
  }

  [[gnu::noinline]] void giveUp(machine::Worker& worker) {
    gaveUp_ = true;
    machine::noteIncomplete(worker, {findings::FindingKind::DataRace,
                                     concat("the history of the launch outgrew ", byteSize(budget_.limit()),
                                            ", so its later accesses were not checked"),
                                     Setting::MaxRaceMemory});
  }

  bool lockstep_ = false;
  unsigned clusterSize_ = 1;
  std::uint64_t sharedBytes_ = 0;
  std::optional<LaunchFacts> facts_;
  std::optional<PhaseUses> phaseUses_;
  std::optional<GlobalRegions> regions_;
  /// A block may hold its turn while it waits for this, so it must not sleep.
  std::atomic<bool> sequencesLocked_ = false;
  ReleaseSequences globalSequences_;
  /// The bytes of the sequences that the budget has been told of.
  std::int64_t chargedForSequences_ = 0;
  Budget budget_;
  std::atomic<bool> gaveUp_ = false;
};

} // namespace

std::unique_ptr<machine::Observer> makeRaceChecker() { return std::make_unique<RaceChecker>(); }

} // namespace ptxi::check
