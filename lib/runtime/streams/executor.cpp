#include "runtime/streams/executor.h"

#include "findings/names.h"
#include "findings/rules/memory.h"
#include "findings/rules/streams.h"
#include "runtime/verdict.h"
#include "support/text.h"

#include <cstring>

namespace ptxi::runtime {

using findings::FindingKind;

Executor::Executor(Context& context, Supervisor& supervisor)
    : context_(context), supervisor_(supervisor), checks_(supervisor.runOptions().checks),
      order_(context.memory(), [this](findings::Finding finding) { report(std::move(finding)); }) {}

void Executor::report(findings::Finding finding) {
  std::vector<findings::Finding> found = {std::move(finding)};
  judge(found, context_.policy());
  for (const findings::Finding& each : found)
    supervisor_.report(each);
}

void Executor::giveUp(const Error& error) {
  supervisor_.fail(error);
  fault = fault.value_or(Fault());
}

bool Executor::mustWaitForLaunch(const Work& work) const {
  return tracedLaunch_ != nullptr && tracedLaunch_ != &work &&
         std::holds_alternative<KernelLaunch>(work.command.action);
}

Operation Executor::describe(const Work& work, std::string what) const {
  return {.what = std::move(what), .stream = work.stream, .site = work.command.site};
}

void Executor::perform(Work& /*work*/, const auto& /*action*/) {
  constexpr std::uint64_t kMarkerNanoseconds = 1000; // Programs divide by the time between two events.
  now_ += kMarkerNanoseconds;
}

void Executor::run(Work& work) {
  work.stall = schedule::Stall::None;
  try {
    if (!fault || std::holds_alternative<Lifetime>(work.command.action))
      std::visit([&](auto& action) { perform(work, action); }, work.command.action);
    else if (work.running)
      end(work);
  } catch (const BadBlock& bad) {
    findings::Finding finding =
        findingAtCall(findings::kStreamRules["transfer-of-freed-memory"],
                      concat("a command in ", work.stream, " cannot run: ", bad.reason), work.command.site.get());
    if (bad.freed != nullptr) {
      noteCall(finding, "it was freed", bad.freed->freedBy.get());
      attachMemory(finding, *bad.freed);
    }
    report(std::move(finding));
  } catch (const Error& error) {
    giveUp(error);
  } catch (const std::bad_alloc&) {
    giveUp(Error(Status::Unsupported, "the host is out of memory"));
  }
  if (work.stall == schedule::Stall::None) {
    work.running.reset();
    tracedLaunch_ = tracedLaunch_ == &work ? nullptr : tracedLaunch_;
  }
}

void Executor::abandon(Work& work) {
  if (work.running) {
    work.running->launch->abandon();
  } else {
    const findings::Rule& rule = findings::kStreamRules["endless-stream-wait"];
    report(findingAtCall(rule, concat(work.stream, " waits for a value that nothing can write any more"),
                         work.command.site.get()));
    fault = {&rule};
  }
  run(work);
}

void Executor::begin(Work& work, KernelLaunch& kernel) {
  RunningLaunch& running = *(work.running = std::make_unique<RunningLaunch>());
  running.watch = supervisor_.watchLaunch();
  schedule::RunOptions options = running.watch->options;
  tracedLaunch_ = options.observers.empty() ? nullptr : &work;
  options.print = print;
  options.limits.dynamicStackBytes = dynamicStackBytes;
  options.pausesAtStalls = true;
  if (checks_.has(FindingKind::DataRace)) {
    running.recorder = std::make_unique<AccessRecorder>(work.beginsEarly);
    options.observers.push_back(running.recorder.get());
  }
  if (kernel.cooperative) { // A grid counts its arrivals in a workspace, whose address is in %envreg1 and 2.
    if (spareWorkspaces_.empty())
      spareWorkspaces_.push_back(context_.allocate({"grid workspace", 2 * sizeof(std::uint32_t), true}));
    running.workspace = std::move(spareWorkspaces_.back());
    spareWorkspaces_.pop_back();
    std::ranges::fill(running.workspace->contents(), 0);
    kernel.launch.environment[1] = static_cast<std::uint32_t>(running.workspace->base >> 32);
    kernel.launch.environment[2] = static_cast<std::uint32_t>(running.workspace->base);
  }
  work.triggerClock = work.ordering.clock;
  running.launch = context_.start(*kernel.module, kernel.launch, std::move(options));
}

void Executor::perform(Work& work, KernelLaunch& kernel) {
  const bool resumes = work.running != nullptr;
  if (!resumes)
    begin(work, kernel);
  RunningLaunch& running = *work.running;
  bool ended = false;
  while (!(ended = running.launch->resume()) && running.launch->execution().stall() == schedule::Stall::None) {
  }
  if (running.recorder && running.launch->isChecked()) {
    const std::string& name = kernel.module->module().functions[kernel.launch.kernel].name;
    Operation operation = describe(work, concat("the launch of ", quote(findings::KernelName(name).readable())));
    operation.module = kernel.module;
    operation.kernel = name;
    operation.stalled = resumes || !ended;
    if (running.recorder->triggersEarly())
      work.triggerClock = work.ordering.earlyClock;
    order_.check(std::move(operation), running.recorder->take(), work.ordering,
                 {running.recorder->releases(), work.awaited});
  }
  if (ended)
    end(work);
  else
    work.stall = running.launch->execution().stall();
}

void Executor::end(Work& work) {
  RunningLaunch& running = *work.running;
  const schedule::Outcome outcome = running.launch->outcome();
  now_ += outcome.statistics.warpInstructions;
  if (const auto last = std::ranges::find_if(outcome.findings, &findings::Finding::endedLaunch);
      outcome.end != schedule::Outcome::End::Completed)
    fault = {last != outcome.findings.end() ? last->rule : nullptr};
  if (running.workspace)
    spareWorkspaces_.push_back(std::move(running.workspace));
  const auto& kernel = std::get<KernelLaunch>(work.command.action);
  running.watch->finish(kernel.module->module().functions[kernel.launch.kernel].name, outcome);
}

void Executor::checkBlocks(Work& work, std::string what, std::span<const Block> reads, std::span<const Block> writes) {
  // Most copies block the host, and follow everything.
  if (!checks_.has(FindingKind::DataRace) || (work.awaited && order_.followsAll(work.ordering.clock)))
    return;
  AccessSet accesses;
  const auto add = [&](std::span<const Block> blocks, Use use) {
    for (const Block& block : blocks) // Pageable memory comes and goes unseen, so its addresses mean nothing.
      if (const machine::Region* region = context_.memory().find(block.start.address); region && !region->freed)
        accesses.add(block, use);
  };
  add(reads, Use::Read);
  add(writes, Use::Write);
  order_.check(describe(work, std::move(what)), std::move(accesses), work.ordering, {.awaited = work.awaited});
}

void Executor::perform(Work& work, const Copy& command) {
  const std::optional<Address> undefined = copy(context_.memory(), command.to, command.from, command.extent);
  checkBlocks(work, "the copy", std::array{Block{command.from, command.extent}},
              std::array{Block{command.to, command.extent}});
  if (!undefined || !checks_.has(FindingKind::Uninitialized))
    return;
  const machine::Region& region = *context_.memory().find(*undefined);
  findings::Finding finding = findings::makeFinding(findings::kMemoryRules["undefined-copy"],
                                                    concat("the host reads back bytes that nothing has written, from "
                                                           "offset ",
                                                           *undefined - region.base, " of ", region.describe()));
  placeAtCall(finding, work.command.site.get());
  attachMemory(finding, region);
  report(std::move(finding));
}

void Executor::perform(Work& work, const Fill& command) {
  fill(context_.memory(), command.to, command.pattern);
  if (!command.signals)
    return checkBlocks(work, "the fill", {}, {&command.to, 1});
  if (checks_.has(FindingKind::DataRace)) {
    AccessSet accesses;
    accesses.add(command.to, Use::StrongWrite);
    order_.check(describe(work, "the write of a value"), std::move(accesses), work.ordering, {});
  }
}

void Executor::perform(Work& work, const WaitValue& wait) {
  std::uint64_t value = 0;
  std::memcpy(&value, locate(context_.memory(), wait.word).bytes, wait.word.extent.width);
  if (!wait.test(value)) {
    work.stall = schedule::Stall::Stuck;
  } else if (checks_.has(FindingKind::DataRace)) {
    AccessSet accesses;
    accesses.add(wait.word, Use::StrongRead);
    order_.check(describe(work, "the wait for a value"), std::move(accesses), work.ordering, {});
  }
}

void Executor::perform(Work& work, const Computation& computation) {
  computation.run(context_);
  checkBlocks(work, computation.name, computation.reads, computation.writes);
}

void Executor::perform(Work& work, const Lifetime& lifetime) {
  const bool frees = lifetime.change == Lifetime::Change::Free;
  if (!frees && lifetime.apply)
    lifetime.apply();
  if (checks_.has(FindingKind::DataRace) && !(frees && order_.followsAll(work.ordering.clock))) {
    AccessSet accesses;
    accesses.add(lifetime.address, lifetime.size, {Use::Write});
    Operation operation = describe(work, frees ? "the free" : "the allocation");
    operation.lifetime = lifetime.change;
    order_.check(std::move(operation), std::move(accesses), work.ordering, {});
  }
  if (frees && lifetime.apply)
    lifetime.apply();
}

} // namespace ptxi::runtime
