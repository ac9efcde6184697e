#include "trace/recorder.h"

#include "machine/warp/definedness.h"
#include "schedule/adversarial/wording.h"
#include "trace/finding_event.h"
#include "trace/format/writer.h"
#include "trace/wait_event.h"

#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <utility>

namespace ptxi::trace {
namespace {

constexpr std::string_view kCarryName = "CC.CF";

/// The module's variable that a region holds, if it does.
const ir::Variable* variableNamed(const ir::Module& module, std::string_view name, ir::Space space) {
  const auto found = std::ranges::find_if(
      module.variables, [&](const ir::Variable& variable) { return variable.space == space && variable.name == name; });
  return found == module.variables.end() ? nullptr : &*found;
}

Region describeVariable(const ir::Module& module, Region region) {
  if (const ir::Variable* variable = variableNamed(module, region.name, region.space)) {
    region.type = variable->type;
    region.line = module.source->lineOf(variable->range.offset);
  }
  return region;
}

bool belongsToHost(const machine::Region& region) { return region.kind != machine::Region::Kind::Heap; }

void readRow(const machine::Party& party, const machine::Slot& slot, Row& row) {
  const auto copy = [&](const auto* words) { std::copy_n(words, kWarpSize, row.values.begin()); };
  if (slot.kind == machine::RowKind::Word) {
    copy(party.rows.row<std::uint32_t>(slot));
  } else if (slot.kind == machine::RowKind::DoubleWord) {
    copy(party.rows.row<std::uint64_t>(slot));
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      row.values[lane] = party.rows.predicate(slot) >> lane & 1;
  }
}

void readUndefined(const machine::Party& party, const machine::Slot& slot, unsigned shift, Row& row) {
  for (const unsigned lane : Lanes(machine::undefinedLanes(*party.rows.frame, slot) & party.lanes))
    if (const std::uint64_t bits = machine::undefinedIn(*party.rows.frame, slot, lane, nullptr).bits)
      row.set(lane, row[lane] | Bits{bits} << shift);
}

void readRegister(const machine::Party& party, const machine::Slot& slot, Write& write) {
  const unsigned bits = ir::bitsOf(write.type);
  write.values.lanes = party.lanes;
  write.undefined.lanes = 0;
  write.values.digits = write.undefined.digits = ir::digitsOf(write.type);
  readRow(party, slot, write.values);
  readUndefined(party, slot, 0, write.undefined);
  if (bits > 64) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      write.values.values[lane] |= Bits{party.rows.read(machine::highHalf(slot), lane)} << 64;
    readUndefined(party, machine::highHalf(slot), 64, write.undefined);
  } else if (bits < 32) {
    for (Bits& value : write.values.values)
      value &= (Bits{1} << bits) - 1;
  }
}

AccessKind kindOf(machine::AccessKind kind) {
  if (kind == machine::AccessKind::Atomic)
    return AccessKind::Atomic;
  return kind == machine::AccessKind::Load ? AccessKind::Load : AccessKind::Store;
}

/// The machine tells of an access region by region; a trace has one for each space.
void addAccess(std::vector<Access>& accesses, const machine::Access& access, const machine::Footprint& footprint) {
  const AccessKind kind = kindOf(access.kind);
  const ir::Space space = machine::spaceOf(footprint.base);
  auto same = std::ranges::find_if(accesses, [&](const Access& other) {
    return other.kind == kind && other.space == space && other.size == access.size &&
           (other.addresses.lanes & footprint.lanes) == 0;
  });
  if (same == accesses.end())
    same = accesses.insert(same, {kind, space, access.size, {.digits = space == ir::Space::Global ? 16U : 8U}});
  const machine::Address window = machine::windowOf(space);
  same->addresses.lanes |= footprint.lanes;
  for (const unsigned lane : Lanes(footprint.lanes))
    same->addresses.values[lane] = footprint.address(lane) - window;
}

/// What a trace's header says of a launch. Buffers that `types` does not name are bytes.
Launch describeLaunch(const machine::Grid& grid, const BufferTypes& types) {
  const ir::Module& module = grid.module();
  Launch launch{grid.kernel->entry->function->name,
                grid.arch->name,
                grid.size,
                grid.blockSize,
                grid.clusterSize,
                fileNameOf(module)};
  launch.banks = {grid.arch->sharedBanks, grid.arch->sharedBankBytes};
  for (const machine::Region* region : grid.memory->liveRegions())
    if (belongsToHost(*region))
      launch.memory.push_back(describeRegion(module, *region, types));
  for (const machine::SharedVariable& shared : grid.kernel->shared)
    if (shared.size != 0)
      launch.memory.push_back(
          describeVariable(module, {shared.name, ir::Space::Shared, ir::Type::B8, shared.offset, shared.size}));
  const std::vector<ir::Operand>& parameters = grid.kernel->entry->function->parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ir::Variable& variable = module.variables[parameters[i].index];
    launch.memory.push_back({variable.name, ir::Space::Param, variable.type,
                             machine::kKernelParameterBase + grid.kernel->parameterOffsets[i], variable.size});
  }
  return launch;
}

} // namespace

Region describeRegion(const ir::Module& module, const machine::Region& region, const BufferTypes& types) {
  Region described{region.name, region.space, ir::Type::B8, region.base - machine::windowOf(region.space), region.size};
  if (region.kind == machine::Region::Kind::Variable) {
    described.digest = llvm::xxHash64(llvm::ArrayRef<std::uint8_t>(region.bytes, region.size));
    return describeVariable(module, std::move(described));
  }
  if (const auto typed = types.find(region.name); typed != types.end())
    described.type = typed->second;
  return described;
}

void writeBuffers(Sink& sink, const ir::Module& module, const machine::GlobalMemory& memory, const BufferTypes& types) {
  for (const machine::Region* live : memory.liveRegions()) {
    const machine::Region& region = *live;
    const bool named = region.kind == machine::Region::Kind::Buffer && types.contains(region.name);
    if (belongsToHost(region) && (named || region.written))
      writeBuffer(sink, region.name, describeRegion(module, region, types).type, region.contents(), region.defined);
  }
}

End endOf(schedule::Outcome::End end) {
  switch (end) {
  case schedule::Outcome::End::Faulted: return {"fault"};
  case schedule::Outcome::End::GaveUp: return {"limit"};
  case schedule::Outcome::End::Interrupted: return {"interrupt"};
  case schedule::Outcome::End::Completed: break;
  }
  return {};
}

Recorder::Recorder(Sink& sink, Filter filter, BufferTypes types)
    : filter_(std::move(filter)), sink_(filter_, sink), keepsSteps_(filter_.keepsKind(Step::kName)),
      types_(std::move(types)) {}

void Recorder::finish(schedule::Outcome::End end) {
  End event = endOf(end);
  if (hungBlock_ || end != schedule::Outcome::End::Faulted)
    event.waits = std::move(waits_);
  event.choices = std::move(choices_);
  sink_.write(event);
}

void Recorder::onLaunchBegin(const machine::Grid& grid) {
  if (started())
    sink_.write(describeLaunch(grid, types_));
  else
    sink_.write(Header{.launch = describeLaunch(grid, types_)});
  grid_ = &grid;
  hungBlock_.reset();
  waits_.clear();
  code_.emplace(grid.module());
  for (const auto& routine : grid.kernel->routines)
    if (routine && listed_.insert(routine->function).second)
      writeSource(sink_, grid.module(), *routine->function);
}

void Recorder::onLaunchEnd(const machine::Grid& grid) {
  if (issued_.op != nullptr && issued_.kept) { // It faulted, so it wrote nothing.
    fillStep(std::get<Step>(step_), siteAt(*issued_.warp, *issued_.op, issued_.active), {issued_.op}, issued_.executed);
    sink_.write(step_);
  }
  // A large grid has many blocks in flight, which mostly stand alike.
  constexpr std::size_t kMostWaits = 256;
  for (const auto& [index, cluster] : std::exchange(resident_, {}))
    if (waits_.size() < kMostWaits ||
        std::ranges::find(cluster->blocks, hungBlock_, &machine::Block::position) != cluster->blocks.end())
      addWaitsOf(*cluster);
  endInstruction();
  if (filter_.keepsKind(BufferDump::kName))
    writeBuffers(sink_, grid.module(), *grid.memory, types_);
}

void Recorder::addWaitsOf(const machine::Cluster& cluster) {
  for (const machine::Block& block : cluster.blocks)
    for (const machine::Warp& warp : block.warps)
      for (const machine::LaneGroup& group : warp.groups) {
        // A group learns where it is only when it stops, which a fault does not let it do.
        const bool faulted = &warp == issued_.warp && (group.lanes & issued_.active) != 0;
        if (const machine::Op* op = faulted ? issued_.op : group.op; warp.started && op != nullptr)
          waits_.push_back(waitOf(warp, group, group.lanes, (*code_)[*op]));
      }
}

Site Recorder::siteAt(const machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  return {warp.block->position, warp.index, (*code_)[op].line, lanes};
}

void Recorder::emit(Event event) {
  if (issued_.op != nullptr)
    caused_.push_back(std::move(event));
  else
    sink_.write(event);
}

void Recorder::endInstruction() {
  issued_ = {};
  std::get<Step>(step_).accesses.clear();
  std::get<Step>(step_).tensorMemory.clear();
  for (const Event& event : caused_)
    sink_.write(event);
  caused_.clear();
}

bool Recorder::pausesBefore(machine::Warp& warp, const machine::Op& op) {
  issued_ = {&warp, &op, warp.active, warp.guardedLanes(op),
             keepsSteps_ && filter_.keeps(siteAt(warp, op, warp.active), grid_->size)};
  return false;
}

void Recorder::fillStep(Step& step, const Site& site, const machine::Party& writers, LaneMask executed) {
  const ListedInstruction& listed = (*code_)[*writers.op];
  step.at = site;
  step.text = listed.text;
  step.source = listed.source;
  step.executed = executed;
  if (writers.lanes == 0)
    return step.writes.clear();

  const machine::Routine& routine = *writers.rows.frame->routine;
  const bool writesCarry = writers.op->detail->semantics.writesCarry;
  step.writes.resize(listed.destinations.size() + (writesCarry ? 1 : 0));
  const auto fill = [&](Write& write, std::string_view name, ir::Type type, bool unstable, const machine::Slot& slot) {
    write.name = name;
    write.type = type;
    write.unstable = unstable;
    readRegister(writers, slot, write);
  };
  for (std::size_t i = 0; i < listed.destinations.size(); ++i) {
    const auto [index, type, unstable] = listed.destinations[i];
    fill(step.writes[i], routine.function->registers[index].name, type, unstable, routine.registers[index]);
  }
  if (writesCarry)
    fill(step.writes.back(), kCarryName, ir::Type::Pred, step.writes.front().unstable, routine.carry);
}

void Recorder::onStep(machine::Warp& warp, const machine::Step& step) {
  // Lanes that wait for a result have their step when it comes, so that a thread's steps do not depend on who waited.
  const LaneMask later = (*code_)[step.op].destinations.empty() ? 0 : step.waiting;
  if (issued_.kept && step.active != later) {
    const LaneMask executed = step.executed & ~later;
    fillStep(std::get<Step>(step_), siteAt(warp, step.op, step.active & ~later), {&step.op, step.rows, executed},
             executed);
    sink_.write(step_);
  }
  if (issued_.splitJoin)
    writeSplit(warp, siteAt(warp, step.op, step.active), *issued_.splitJoin);
  if (step.waiting != 0)
    writeWaits(warp, step);
  endInstruction();
}

void Recorder::onResume(machine::Warp& warp, const machine::Party& party) {
  if ((*code_)[*party.op].destinations.empty())
    return;
  Step step;
  fillStep(step, siteAt(warp, *party.op, party.lanes), party, party.lanes);
  emit(std::move(step));
}

void Recorder::writeSplit(const machine::Warp& warp, const Site& site, unsigned join) {
  Split split{.at = site, .join = join};
  for (const machine::LaneGroup& group : warp.groups)
    if ((group.lanes & site.lanes) != 0)
      split.arms.push_back({group.lanes & site.lanes, (*code_)[*group.op].line});
  std::ranges::sort(split.arms, {}, [](const Split::Arm& arm) { return lowestLane(arm.lanes); });
  sink_.write(split);
}

void Recorder::writeWaits(const machine::Warp& warp, const machine::Step& step) {
  for (const machine::LaneGroup& group : warp.groups)
    if (const LaneMask lanes = group.lanes & step.waiting; lanes != 0 && !group.ready())
      sink_.write(waitOf(warp, group, lanes, (*code_)[step.op]));
}

void Recorder::onAccess(machine::Warp& /*warp*/, const machine::Op& /*op*/, const machine::Access& access,
                        const machine::Footprint& footprint) {
  if (issued_.kept)
    addAccess(std::get<Step>(step_).accesses, access, footprint);
}

void Recorder::onSplit(machine::Warp& /*warp*/, const machine::Op& /*op*/, LaneMask /*taken*/, LaneMask /*others*/,
                       const machine::Op* rejoin) {
  issued_.splitJoin = rejoin != nullptr ? (*code_)[*rejoin].line : 0;
}

void Recorder::onJoin(machine::Warp& warp, const machine::Op& at, LaneMask lanes, const machine::Op* /*split*/) {
  emit(Join{siteAt(warp, at, lanes)});
}

void Recorder::onCall(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const ir::Function& callee) {
  emit(Call{siteAt(warp, op, lanes), callee.name});
}

void Recorder::onReturn(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  emit(Return{siteAt(warp, op, lanes)});
}

void Recorder::onExit(machine::Warp& warp, LaneMask lanes) {
  const machine::Op& last = warp.frame->routine->ops.back(); // Running off the end is no step.
  emit(Exit{siteAt(warp, issued_.op != nullptr ? *issued_.op : last, lanes)});
}

void Recorder::onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned barrier, bool /*waits*/) {
  emit(Barrier{atBarrier_[&warp] = siteAt(warp, op, warp.live), "arrive", barrier});
}

void Recorder::onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) {
  for (const machine::Warp& warp : block.warps)
    if ((warps >> warp.index & 1) != 0)
      emit(Barrier{atBarrier_[&warp], "release", barrier});
}

void Recorder::onTensorAccess(machine::Warp& /*warp*/, const machine::Op& /*op*/, LaneMask /*lanes*/,
                              const machine::TensorTile& tile, machine::TensorUse use) {
  const AccessKind kind = onlyReads(use) ? AccessKind::Load : AccessKind::Store;
  for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter)
    if (issued_.kept && use != machine::TensorUse::Free && tile.lanes[quarter] != 0)
      std::get<Step>(step_).tensorMemory.push_back(
          {kind, tile.block->rank, quarter, tile.lanes[quarter], tile.column, tile.columns});
}

void Recorder::onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                             const machine::Footprint& footprint, const machine::AsyncTicket& ticket) {
  Async* issue = caused_.empty() ? nullptr : std::get_if<Async>(&caused_.back());
  if (issue == nullptr || issue->id != ticket.number || issue->action != "issue")
    issue = &std::get<Async>(
        caused_.emplace_back(Async{siteAt(warp, op, 0), "issue", ticket.number, op.instruction().mnemonic->text}));
  issue->at.lanes |= footprint.lanes;
  issue->mbarrier = ticket.barrier;
  issue->asyncProxy |= ticket.proxy == machine::Proxy::Async;
  addAccess(issue->accesses, access, footprint);
}

void Recorder::onAsyncComplete(machine::Warp& warp, const machine::Op& op, LaneMask lanes,
                               const machine::AsyncTicket& ticket) {
  emit(Async{siteAt(warp, op, lanes), "complete", ticket.number, op.instruction().mnemonic->text});
}

void Recorder::onChoice(const machine::Choice& choice, std::size_t option) {
  const machine::Warp* warp = choice.freedom == machine::Freedom::Warp ? choice.candidates[option].warp : choice.warp;
  const bool followsItsStep = choice.freedom == machine::Freedom::Completion;
  choices_.push_back({warp != nullptr ? Site{warp->block->position, warp->index, 0, warp->live} : Site{},
                      sink_.stepsKept() + (followsItsStep ? 0 : 1), schedule::describeChoice(choice, option)});
}

void Recorder::onPrint(machine::Warp& warp, const machine::Op& op, unsigned lane, std::string_view text) {
  emit(Print::of(siteAt(warp, op, laneBit(lane)), text));
}

void Recorder::onFinding(const findings::Finding& finding) {
  if (finding.kind == findings::FindingKind::Deadlock && finding.endedLaunch)
    hungBlock_ = finding.block;
  emit(eventOf(finding));
}

} // namespace ptxi::trace
