#include "trace/profile/profiler.h"

#include "machine/grid.h"

#include <algorithm>
#include <utility>

namespace ptxi::trace {
namespace {

bool canSplit(const machine::Op& op) {
  const ir::Instruction& instruction = op.instruction();
  switch (op.detail->semantics.control) {
  case machine::Control::Branch:
    return instruction.guarded() || instruction.operands.back().is(ir::Operand::Kind::Targets);
  case machine::Control::Call: return instruction.guarded() || instruction.operands[1].is(ir::Operand::Kind::Register);
  default: return false;
  }
}

} // namespace

std::vector<Profile> Profiler::profiles() const {
  std::vector<Profile> profiles;
  for (const KernelTallies& kernel : kernels_) {
    std::map<std::pair<std::uint32_t, const ir::Instruction*>, ProfiledInstruction> ordered;
    for (const auto& [instruction, tally] : kernel.tallies) {
      if (tally.instruction.counts.issued == 0)
        continue;
      ProfiledInstruction& profiled = ordered[{instruction->range.offset, instruction}] = tally.instruction;
      profiled.joins = tally.join != nullptr ? kernel.tallies.at(tally.join).joinsHere : 0;
    }
    profiles.push_back(kernel.heading);
    for (auto& [place, instruction] : ordered)
      profiles.back().instructions.push_back(std::move(instruction));
  }
  return profiles;
}

void Profiler::onLaunchBegin(const machine::Grid& grid) {
  const ir::Function* function = grid.kernel->entry->function;
  const auto known = std::ranges::find(kernels_, function, &KernelTallies::function);
  current_ = known != kernels_.end()
                 ? &*known
                 : &kernels_.emplace_back(KernelTallies{
                       grid.kernel->module, function, {function->name, grid.arch->name, 0}, CodeIndex(grid.module())});
  current_->heading.lanes = std::clamp<std::uint64_t>(grid.blockSize.volume(), current_->heading.lanes, kWarpSize);
}

Profiler::Tally& Profiler::tallyOf(const machine::Op& op) {
  const auto [entry, isNew] = current_->tallies.try_emplace(&op.instruction());
  if (isNew) {
    const ListedInstruction& listed = current_->code[op];
    entry->second = {{listed.line, listed.text, listed.source}, canSplit(op)};
  }
  return entry->second;
}

void Profiler::onStep(machine::Warp& warp, const machine::Step& step) {
  countRequests(*warp.grid->arch);
  Tally& tally = tallyOf(step.op);
  Counts& counts = tally.instruction.counts;
  const bool split = std::exchange(split_, false);
  const bool guardsWork = step.op.detail->semantics.control != machine::Control::Branch;
  const LaneMask executed = guardsWork ? step.executed : step.active;
  ++counts.issued;
  counts.activeLanes += laneCount(step.active);
  counts.everActive |= step.active;
  counts.everExecuted |= executed;
  counts.everMissed |= warp.present & ~executed;
  if (tally.isBranch && split)
    ++counts.splits;
  else if (tally.isBranch && (executed == step.active || executed == 0))
    ++counts.uniform;
  else if (executed != step.active)
    ++counts.guardedOff;
}

void Profiler::onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                        const machine::Footprint& footprint) {
  const ir::Space space = machine::spaceOf(footprint.base);
  if (space != ir::Space::Global && (space != ir::Space::Shared || access.size > kWidestLaneAccess))
    return;
  if (Tally* tally = &tallyOf(op); tally != requester_) {
    countRequests(*warp.grid->arch);
    requester_ = tally;
  }
  for (const unsigned lane : Lanes(footprint.lanes))
    (space == ir::Space::Global ? global_ : shared_)
        .push_back({lane, footprint.address(lane) - machine::windowOf(space), access.size});
}

void Profiler::onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                             const machine::Footprint& footprint, const machine::AsyncTicket& ticket) {
  if (ticket.proxy == machine::Proxy::Generic || machine::spaceOf(footprint.base) == ir::Space::Global)
    onAccess(warp, op, access, footprint);
}

void Profiler::countRequests(const arch::Arch& arch) {
  if (requester_ == nullptr)
    return;
  Counts& counts = std::exchange(requester_, nullptr)->instruction.counts;
  if (!shared_.empty())
    countBanks(shared_, arch.sharedBanks, arch.sharedBankBytes, counts);
  if (!global_.empty())
    countSectors(global_, counts);
  shared_.clear();
  global_.clear();
}

void Profiler::onSplit(machine::Warp& /*warp*/, const machine::Op& op, LaneMask /*taken*/, LaneMask /*others*/,
                       const machine::Op* rejoin) {
  split_ = true;
  if (rejoin == nullptr)
    return;
  Tally& tally = tallyOf(op);
  tally.join = &rejoin->instruction();
  tally.instruction.joinLine = tallyOf(*rejoin).instruction.line;
}

void Profiler::onJoin(machine::Warp& /*warp*/, const machine::Op& at, LaneMask /*lanes*/,
                      const machine::Op* /*split*/) {
  ++tallyOf(at).joinsHere;
}

} // namespace ptxi::trace
