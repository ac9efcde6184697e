#include "runtime/child_grids.h"

#include "runtime/streams/transfer.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::runtime {
namespace {

using machine::DeviceCommand;

/// Tail launches can go on for ever, though each grid is short.
constexpr std::uint64_t kMostChildGrids = 1'000'000;

struct PendingCommand {
  DeviceCommand command;
  FamilyChecker::Issuer issuer;
};

/// `pending` is a stack.
void postpone(std::vector<PendingCommand>& pending, std::vector<DeviceCommand> issued, std::size_t grid) {
  for (const bool tail : {true, false})
    for (std::size_t position = issued.size(); position-- > 0;)
      if (issued[position].isTail == tail)
        pending.push_back({std::move(issued[position]), {grid, position}});
}

void absorb(schedule::Outcome& whole, schedule::Outcome child) {
  for (findings::Finding& finding : child.findings) {
    const auto earlier = std::ranges::find_if(whole.findings, [&](const findings::Finding& other) {
      return other.rule == finding.rule && other.location.line == finding.location.line;
    });
    const bool isFault = child.end == schedule::Outcome::End::Faulted && &finding == &child.findings.back();
    if (earlier != whole.findings.end() && !isFault)
      earlier->count += finding.count;
    else
      whole.findings.push_back(std::move(finding));
  }
  whole.end = child.end;
  whole.diagnostics = std::move(child.diagnostics);
  whole.printed += child.printed;
  whole.statistics.warpInstructions += child.statistics.warpInstructions;
  whole.statistics.threadInstructions += child.statistics.threadInstructions;
  whole.statistics.divergentBranches += child.statistics.divergentBranches;
  whole.shortfalls.insert(whole.shortfalls.end(), child.shortfalls.begin(), child.shortfalls.end());
}

void transfer(const DeviceCommand& command, machine::GlobalMemory& memory) {
  const auto onDevice = [&](Address address) { // An address that ptxi does not know would be taken for the host's.
    if (const machine::Region* region = memory.find(address); command.size != 0 && (region == nullptr || region->freed))
      throw BadBlock{concat("nothing is allocated at ", hex(address))};
    return Pitched{address};
  };
  try {
    if (command.kind == DeviceCommand::Kind::Copy)
      copy(memory, onDevice(command.to), onDevice(command.from), {command.size});
    else
      fill(memory, {onDevice(command.to), {command.size}}, std::array{static_cast<std::uint8_t>(command.from)});
  } catch (const BadBlock& bad) {
    throw Error(Status::Invalid, concat("a copy or a fill that a kernel has issued cannot run: ", bad.reason));
  }
}

} // namespace

schedule::Outcome runChildGrids(lower::Program& program, std::uint32_t kernel, EndedGrid parent,
                                machine::GlobalMemory& memory,
                                llvm::function_ref<EndedGrid(const schedule::Launch&)> run) {
  schedule::Outcome& whole = parent.outcome;
  const std::string unexplored = "the kernel launches others, which ran in one order only";
  if (whole.certificate)
    whole.certificate->obstacles.push_back({unexplored});
  if (whole.exploration) {
    whole.exploration->certified = false;
    whole.exploration->incomplete.push_back(unexplored);
  }
  std::optional<FamilyChecker> checker;
  if (!parent.stretches.empty()) // The handle owns nothing, since the program outlives its launch.
    checker.emplace(LoadedModule(LoadedModule(), &program), memory, kernel, std::move(parent.stretches));
  std::vector<PendingCommand> pending;
  postpone(pending, std::move(parent.issued), 0);
  try {
    for (std::uint64_t grids = 0; !pending.empty() && whole.end == schedule::Outcome::End::Completed;) {
      auto [next, issuer] = std::move(pending.back());
      pending.pop_back();
      EndedGrid child;
      if (next.kind == DeviceCommand::Kind::Copy || next.kind == DeviceCommand::Kind::Fill)
        transfer(next, memory);
      if (next.kind == DeviceCommand::Kind::Launch) {
        if (++grids > kMostChildGrids)
          throw Error(Status::Unsupported, concat("one launch has led to more than ", kMostChildGrids, " others"));
        child = run({next.kernel, next.grid, next.block, {}, next.sharedBytes, std::move(next.arguments)});
      }
      if (checker)
        absorb(whole, {.findings = checker->check(next, issuer, std::move(child.stretches))});
      absorb(whole, std::move(child.outcome));
      postpone(pending, std::move(child.issued), grids);
    }
  } catch (const Error& error) {
    whole.end = schedule::Outcome::End::GaveUp;
    whole.diagnostics = error.diagnostics();
  }
  if (checker && checker->gaveUp())
    whole.shortfalls.push_back({findings::FindingKind::DataRace,
                                concat("races between grids were sought only among the first ", kMostOrderedCommands,
                                       " commands that kernels issued for one launch")});
  return std::move(whole);
}

} // namespace ptxi::runtime
