#include "runtime/context.h"

#include "check/accumulator_checker.h"
#include "check/lifetime_checker.h"
#include "check/race/race_checker.h"
#include "check/register_checker.h"
#include "check/tensor_memory_checker.h"
#include "findings/folding.h"
#include "runtime/child_grids.h"
#include "runtime/verdict.h"

namespace ptxi::runtime {
namespace {

std::vector<std::unique_ptr<machine::Observer>> checkersFor(lower::Program& program, const schedule::Launch& launch,
                                                            findings::Checks checks) {
  std::vector<std::unique_ptr<machine::Observer>> checkers;
  const ir::Module& module = program.module();

  if (launch.cluster || module.functions[launch.kernel].requiredCluster)
    checkers.push_back(check::makeLifetimeChecker());
  if (program.needsOf(launch.kernel).tensorMemory)
    checkers.push_back(check::makeTensorMemoryChecker());
  if (checks.has(findings::FindingKind::BarrierDivergence) && program.needsOf(launch.kernel).registerLimits)
    checkers.push_back(check::makeRegisterChecker());
  if (checks.has(findings::FindingKind::DataRace)) {
    checkers.push_back(check::makeRaceChecker());
    if (program.needsOf(launch.kernel).groupProducts)
      checkers.push_back(check::makeAccumulatorChecker());
  }
  return checkers;
}

/// For a launch of the host. One that may have children also gets a StretchRecorder, as the last.
std::vector<std::unique_ptr<machine::Observer>>
checkersOfHostsLaunch(lower::Program& program, const schedule::Launch& launch, findings::Checks checks) {
  std::vector<std::unique_ptr<machine::Observer>> checkers = checkersFor(program, launch, checks);
  if (checks.has(findings::FindingKind::DataRace) && program.needsOf(launch.kernel).deviceRuntime)
    checkers.push_back(std::make_unique<StretchRecorder>());
  return checkers;
}

std::vector<Stretch> takeStretches(const std::vector<std::unique_ptr<machine::Observer>>& checkers) {
  auto* recorder = checkers.empty() ? nullptr : dynamic_cast<StretchRecorder*>(checkers.back().get());
  return recorder != nullptr ? recorder->take() : std::vector<Stretch>();
}

/// Checkers come first, so that the other observers hear of a finding before the step that caused it.
schedule::RunOptions watchedBy(const std::vector<std::unique_ptr<machine::Observer>>& checkers,
                               schedule::RunOptions options) {
  for (const auto& checker : checkers)
    options.observers.insert(options.observers.begin(), checker.get());
  return options;
}

schedule::RunOptions underPolicy(schedule::RunOptions options, const LaunchRecord& record, const Policy& policy) {
  options.checks = (record.checked ? options.checks : findings::Checks::none()).keepingGoing(policy.keepGoing);
  return options;
}

struct ProgramAndVariables {
  lower::Program program;
  std::vector<Allocation> variables;
};

} // namespace

void FreeRegion::operator()(machine::Region* region) const {
  context->memory_.free(*region);
  context->forgetOldRegions();
}

ActiveLaunch::ActiveLaunch(Context& context, lower::Program& program, const schedule::Launch& launch,
                           schedule::RunOptions options)
    : context_(context), program_(program), record_(context.recordOf(program, launch, options)),
      options_(underPolicy(std::move(options), record_, context.policy_)),
      number_(program.module().isSnippet ? 0 : context.launches_ + 1),
      checkers_(record_.checked ? checkersOfHostsLaunch(program, launch, options_.checks) : decltype(checkers_)()),
      explorer_(program, launch, options_, context.launches_ + 1, record_.checked ? checkersFor : nullptr),
      execution_(program, launch, watchedBy(checkers_, explorer_.launchOptions()), ++context.launches_) {
  if (!record_.checked)
    uncheckedWrites_.emplace(context.memory_);
  context_.forgetOldRegions();
  context_.memory_.defineAdoptedRegions();
  ++context_.activeLaunches_;
}

ActiveLaunch::~ActiveLaunch() { --context_.activeLaunches_; }

bool ActiveLaunch::resume() {
  if (outcome_)
    return true;
  if (!std::exchange(begun_, true))
    explorer_.begin(execution_.grid());
  if (!execution_.run()) {
    if (execution_.stall() != schedule::Stall::None)
      explorer_.noteStall();
    return false;
  }
  const bool hasChildren = !execution_.grid().deviceQueue.issued.empty();
  if (!hasChildren)
    uncheckedWrites_.reset();
  outcome_ = execution_.outcome();
  if (!showedFindings_)
    findings::dropConsequencesOfRaces(outcome_->findings);
  explorer_.finish(execution_.grid(), *outcome_);
  if (hasChildren)
    runChildren();
  judgeLaunch(*outcome_, record_, number_, context_.policy_);
  return true;
}

void ActiveLaunch::runChildren() {
  options_.pausesAtStalls = false;
  EndedGrid parent = {*outcome_, std::move(execution_.grid().deviceQueue.issued), takeStretches(checkers_)};
  const bool checksRaces = !parent.stretches.empty();
  const auto run = [&](const schedule::Launch& launch) {
    auto checkers = record_.checked ? checkersFor(program_, launch, options_.checks) : decltype(checkers_)();
    if (checksRaces)
      checkers.push_back(std::make_unique<StretchRecorder>());
    schedule::Execution child(program_, launch, watchedBy(checkers, options_), ++context_.launches_);
    while (!child.run()) {
    }
    EndedGrid ended = {child.outcome(), std::move(child.grid().deviceQueue.issued), takeStretches(checkers)};
    findings::dropConsequencesOfRaces(ended.outcome.findings);
    return ended;
  };
  outcome_ = runChildGrids(program_, execution_.grid().kernel->entry->index, std::move(parent), context_.memory_, run);
  uncheckedWrites_.reset();
}

schedule::Outcome ActiveLaunch::outcome() {
  if (outcome_)
    return *outcome_;
  schedule::Outcome outcome = execution_.outcome();
  judgePausedLaunch(outcome, record_.checked, number_, context_.policy_);
  showedFindings_ = !outcome.findings.empty();
  return outcome;
}

Context::Context(arch::Arch arch, Policy policy)
    : arch_(std::move(arch)), policy_(std::move(policy)), memory_(policy_.memoryLimit, arch_.undefinedFill) {}

void Context::setPolicy(Policy policy) {
  policy.memoryLimit = policy_.memoryLimit;
  policy_ = std::move(policy);
  selection_ = {};
}

Allocation Context::allocate(const machine::GlobalMemory::Request& request) {
  return {&memory_.allocate(request), {this}};
}

Allocation Context::adopt(std::string name, std::span<std::uint8_t> hostBytes, std::optional<machine::Address> base) {
  return {&memory_.adopt(std::move(name), hostBytes, base), {this}};
}

LoadedModule Context::load(std::shared_ptr<const ir::Module> module, const lower::Imports& imports) {
  // Whatever the program allocates is its variables, and is freed even if a later one does not fit.
  const std::uint32_t first = memory_.nextId();
  const auto takeVariables = [&] {
    std::vector<Allocation> variables;
    for (std::uint32_t id = first; id != memory_.nextId(); ++id)
      variables.emplace_back(memory_.region(id), FreeRegion{this});
    return variables;
  };
  try {
    const std::shared_ptr<ProgramAndVariables> loaded(
        new ProgramAndVariables{{std::move(module), arch_, memory_, imports}, takeVariables()});
    return {loaded, &loaded->program};
  } catch (const Error&) {
    takeVariables();
    throw;
  }
}

schedule::Outcome Context::launch(lower::Program& program, const schedule::Launch& launch,
                                  schedule::RunOptions options) {
  ActiveLaunch active(*this, program, launch, std::move(options));
  while (!active.resume()) {
  }
  return active.outcome();
}

std::unique_ptr<ActiveLaunch> Context::start(lower::Program& program, const schedule::Launch& launch,
                                             schedule::RunOptions options) {
  return std::make_unique<ActiveLaunch>(*this, program, launch, std::move(options));
}

LaunchRecord Context::recordOf(const lower::Program& program, const schedule::Launch& launch,
                               const schedule::RunOptions& options) {
  const std::string& kernel = program.module().functions.at(launch.kernel).name;
  return {.kernel = kernel,
          .arch = arch_.name,
          .schedule = options.schedule,
          .seed = options.seed,
          .checked = selection_.checksNext(kernel, policy_)};
}

/// A launch holds pointers to the regions that it has touched, freed ones included.
void Context::forgetOldRegions() {
  if (activeLaunches_ == 0)
    memory_.forgetOldRegions();
}

} // namespace ptxi::runtime
