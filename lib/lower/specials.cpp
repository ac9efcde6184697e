#include "lower/specials.h"

namespace ptxi::lower {
namespace {

using ir::Special;

std::uint64_t component(ir::Dim3 vector, std::uint64_t axis) { return axis < 3 ? vector[axis] : 0; }

std::uint64_t threadValue(const machine::SpecialRow& row, const machine::Warp& warp, unsigned lane) {
  switch (*row.special) {
  case Special::Tid: return component(warp.grid->blockSize.positionOf(warp.firstThread() + lane), row.argument);
  case Special::LaneId: return lane;
  case Special::WarpId:
    return (warp.index + warp.worker->placement) % (warp.grid->arch->maxThreadsPerMultiprocessor / kWarpSize);
  case Special::LaneMaskEq: return laneBit(lane);
  case Special::LaneMaskLe: return firstLanes(lane + 1);
  case Special::LaneMaskLt: return firstLanes(lane);
  case Special::LaneMaskGe: return ~firstLanes(lane);
  default: return ~firstLanes(lane + 1);
  }
}

std::uint64_t blockValue(const machine::SpecialRow& row, const machine::Block& block) {
  if (!row.special)
    return block.sharedBase() + row.argument;
  const machine::Grid& grid = *block.cluster->grid;
  const std::uint64_t sharedBytes = grid.kernel->staticSharedBytes + grid.kernel->dynamicSharedBytes;
  constexpr std::uint64_t kSharedAllocationUnit = 128;
  switch (*row.special) {
  case Special::Ntid: return component(grid.blockSize, row.argument);
  case Special::Ctaid: return component(block.position, row.argument);
  case Special::Nctaid: return component(grid.size, row.argument);
  case Special::NWarpId: return grid.arch->maxThreadsPerMultiprocessor / kWarpSize;
  case Special::SmId: return (block.index + block.cluster->worker->placement) % grid.arch->multiprocessors;
  case Special::NSmId: return grid.arch->multiprocessors;
  case Special::GridId: return grid.id;
  case Special::IsExplicitCluster: return grid.explicitCluster ? 1 : 0;
  case Special::ClusterId: return component(block.cluster->position, row.argument);
  case Special::NClusterId: return component(grid.clusterCount(), row.argument);
  case Special::ClusterCtaid: return component(grid.clusterSize.positionOf(block.rank), row.argument);
  case Special::ClusterNctaid: return component(grid.clusterSize, row.argument);
  case Special::ClusterCtaRank: return block.rank;
  case Special::ClusterNCtaRank: return grid.clusterSize.volume();
  case Special::EnvReg: return grid.environment[row.argument];
  case Special::TotalSmemSize: return machine::alignUp(sharedBytes, kSharedAllocationUnit);
  case Special::AggrSmemSize: return sharedBytes + grid.arch->reservedSharedBytes;
  case Special::DynamicSmemSize: return grid.kernel->dynamicSharedBytes;
  case Special::ReservedSmemOffsetEnd: return kReservedSharedInUse;
  case Special::ReservedSmemOffsetCap: return grid.arch->reservedSharedBytes;
  default: return 0; // Performance counters, the start of reserved shared memory, and the graph: there is none.
  }
}

} // namespace

bool variesByThread(Special special) {
  return special == Special::Tid || special == Special::LaneId || special == Special::WarpId ||
         (special >= Special::LaneMaskEq && special <= Special::LaneMaskGt);
}

bool variesByBlock(Special special) {
  return special == Special::Ctaid || special == Special::ClusterId || special == Special::SmId;
}

std::optional<unsigned> clockShiftOf(Special special) {
  if (special < Special::Clock || special > Special::GlobalTimerHi)
    return std::nullopt;
  return special == Special::ClockHi || special == Special::GlobalTimerHi ? 32 : 0;
}

void fillLastingSpecials(machine::Block& block) {
  for (const machine::SpecialRow& row : block.cluster->grid->kernel->specials) {
    if (row.slot.bank == machine::Bank::Block) {
      block.warps.front().fill(row.slot, kAllLanes, blockValue(row, block));
      continue;
    }
    for (const machine::Warp& warp : block.warps)
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        warp.write(row.slot, lane, threadValue(row, warp, lane));
  }
}

void fillPositionSpecials(machine::Block& block) {
  for (const machine::SpecialRow& row : block.cluster->grid->kernel->specials)
    if (row.special && variesByBlock(*row.special))
      block.warps.front().fill(row.slot, kAllLanes, blockValue(row, block));
}

} // namespace ptxi::lower
