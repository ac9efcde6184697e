#include "schedule/cluster_setup.h"

#include "lower/passes/hoist.h"
#include "lower/specials.h"
#include "machine/sync/barrier.h"
#include "machine/warp/control.h"
#include "support/processor.h"

namespace ptxi::schedule {
namespace {

using machine::Observer;

void buildSharedMemory(machine::Block& block, const machine::Grid& grid) {
  const std::vector<machine::SharedVariable>& variables = grid.kernel->shared;
  if (variables.empty())
    return;
  const std::size_t span = variables.back().offset + variables.back().size;
  const bool tracked = grid.checks.has(findings::FindingKind::Uninitialized);
  block.sharedBytes = machine::ZeroedBytes(span);
  if (tracked)
    block.sharedDefined = machine::ZeroedBytes(span);
  for (const machine::SharedVariable& variable : variables) {
    machine::Region& region = block.shared.emplace_back();
    region.id = block.shared.size() - 1;
    region.name = variable.name;
    region.kind = machine::Region::Kind::Variable;
    region.space = ir::Space::Shared;
    region.block = &block;
    region.base = machine::kSharedWindow + block.sharedBase() + variable.offset;
    region.size = region.allocatedSize = variable.size;
    region.bytes = block.sharedBytes.get() + variable.offset;
    region.defined = tracked ? block.sharedDefined.get() + variable.offset : nullptr;
  }
}

void buildWarps(machine::Block& block, machine::Grid& grid, machine::Worker& worker) {
  const unsigned threads = grid.blockSize.volume();
  block.warps = std::vector<machine::Warp>((threads + kWarpSize - 1) / kWarpSize);
  block.sites.resize(grid.kernel->sites);
  for (unsigned first = 0; first < threads; first += kWarpSize) {
    machine::Warp& warp = block.warps[first / kWarpSize];
    warp.block = &block;
    warp.grid = &grid;
    warp.worker = &worker;
    warp.index = first / kWarpSize;
    warp.present = firstLanes(threads - first);
    warp.tracksDefinedness = grid.checks.has(findings::FindingKind::Uninitialized);
    warp.observed = !grid.observers.empty();
    warp.stepped = !grid.stepObservers.empty();
    warp.interleaved = worker.interleaves;
    warp.usesAvx2 = useAvx2();
    warp.sites = block.sites.data();
    warp.fixedQuarters.resize(grid.kernel->fixedSites);
    warp.threadBank.resize(grid.kernel->threadBankBytes);
    warp.banks = {nullptr, grid.kernel->constants.data(), warp.threadBank.data(), block.blockBank.data()};
  }
}

void beginBlock(machine::Block& block) {
  const machine::Cluster& cluster = *block.cluster;
  const machine::Grid& grid = *cluster.grid;
  const ir::Dim3 size = grid.clusterSize;
  const ir::Dim3 within = block.rank == 0 ? ir::Dim3{0, 0, 0} : size.positionOf(block.rank);
  block.position = {cluster.position.x * size.x + within.x, cluster.position.y * size.y + within.y,
                    cluster.position.z * size.z + within.z};
  block.index = grid.size.indexOf(block.position);
  block.liveWarps = block.warps.size();
  if (std::exchange(block.busyBarriers, 0) != 0)
    block.barriers = {};
  block.tickets = 0;
  block.storedOrigins.clear();
  for (machine::Region& region : block.shared) {
    machine::fillUndefined(region.contents(), grid.arch->undefinedFill, block.index << 16 | region.id);
    if (std::uint8_t* defined = region.defined)
      std::fill_n(defined, region.size, 0);
  }
  for (machine::Warp& warp : block.warps) {
    warp.live = warp.present;
    warp.started = false;
    warp.stepsForgiven = warp.ticketsWhenForgiven = 0;
    warp.steps = warp.polls = warp.nanosecondsSlept = 0;
  }
  lower::fillPositionSpecials(block);
  lower::computeHoisted(block.warps.front(), grid.kernel->onceForBlock);
}

[[gnu::noinline]] void announceBegin(machine::Warp& warp, machine::Frame& frame) {
  warp.enter(frame);
  warp.active = warp.present;
  warp.grid->notify(&Observer::onWarpBegin, warp);
}

} // namespace

void buildCluster(machine::Cluster& cluster, machine::Grid& grid, machine::Worker& worker) {
  cluster.grid = &grid;
  cluster.worker = &worker;
  for (unsigned rank = 0; rank < grid.clusterSize.volume(); ++rank) {
    machine::Block& block = cluster.blocks.emplace_back();
    block.cluster = &cluster;
    block.rank = rank;
    block.blockBank.resize(grid.kernel->blockBankBytes);
    buildSharedMemory(block, grid);
    buildWarps(block, grid, worker);
    lower::fillLastingSpecials(block);
    lower::computeHoisted(block.warps.front(), grid.kernel->onceForLaunch);
    for (machine::Warp& warp : block.warps)
      lower::computeHoisted(warp, grid.kernel->onceForWarp);
  }
}

void beginCluster(machine::Cluster& cluster, std::uint64_t index) {
  cluster.index = index;
  cluster.position = cluster.grid->clusterCount().positionOf(index);
  if (cluster.background != nullptr)
    cluster.background->reset();
  for (machine::Block& block : cluster.blocks)
    beginBlock(block);
  cluster.grid->notify(&Observer::onClusterBegin, cluster);
  for (machine::Block& block : cluster.blocks)
    cluster.grid->notify(&Observer::onBlockBegin, block);
}

void endCluster(machine::Cluster& cluster) {
  while (cluster.background != nullptr && cluster.background->advance()) {
  }
  machine::Statistics& statistics = cluster.worker->log.statistics;
  for (const machine::Block& block : cluster.blocks) {
    statistics.tickets += block.tickets;
    statistics.mostTicketsOfBlock = std::max(statistics.mostTicketsOfBlock, block.tickets);
  }
  cluster.grid->notify(&Observer::onClusterEnd, cluster);
}

void beginWarp(machine::Warp& warp) {
  const machine::Routine& entry = *warp.grid->kernel->entry;
  machine::Frame& frame = openFrame(warp, entry, warp.present);
  warp.started = true;
  warp.groups.push_back({warp.present, entry.ops.data(), &frame});
  if (warp.observed)
    announceBegin(warp, frame);
}

void endWarp(machine::Warp& warp) {
  machine::Block& block = *warp.block;
  if (--block.liveWarps == 0)
    warp.grid->notify(&Observer::onBlockEnd, block);
  else if (block.busyBarriers != 0)
    releaseAfterExit(block);
}

} // namespace ptxi::schedule
