#include "runtime/context.h"

#include "check/accumulator_checker.h"
#include "check/lifetime_checker.h"
#include "check/race/race_checker.h"
#include "runtime/verdict.h"

namespace ptxi::runtime {
namespace {

std::vector<std::unique_ptr<machine::Observer>> checkersFor(lower::Program& program, const schedule::Launch& launch,
                                                            findings::Checks checks) {
  std::vector<std::unique_ptr<machine::Observer>> checkers;
  const ir::Module& module = program.module();
  if (launch.kernel >= module.functions.size()) // The launch is about to be refused.
    return checkers;
  if (launch.cluster || module.functions[launch.kernel].requiredCluster)
    checkers.push_back(check::makeLifetimeChecker());
  if (checks.has(findings::FindingKind::DataRace)) {
    checkers.push_back(check::makeRaceChecker());
    if (program.needsOf(launch.kernel).groupProducts)
      checkers.push_back(check::makeAccumulatorChecker());
  }
  return checkers;
}

/// Checkers come first, so that the other observers hear of a finding before the step that caused it.
schedule::RunOptions watchedBy(const std::vector<std::unique_ptr<machine::Observer>>& checkers,
                               schedule::RunOptions options) {
  for (const auto& checker : checkers)
    options.observers.insert(options.observers.begin(), checker.get());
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
    : context_(context), checkers_(checkersFor(program, launch, options.checks)),
      execution_(program, launch, watchedBy(checkers_, std::move(options)), ++context.launches_) {
  context_.forgetOldRegions();
  context_.memory_.defineAdoptedRegions();
  ++context_.activeLaunches_;
}

ActiveLaunch::~ActiveLaunch() { --context_.activeLaunches_; }

schedule::Outcome ActiveLaunch::outcome() {
  schedule::Outcome outcome = execution_.outcome();
  judge(outcome.findings, context_.policy_);
  return outcome;
}

Context::Context(arch::Arch arch, Policy policy)
    : arch_(std::move(arch)), policy_(std::move(policy)), memory_(policy_.memoryLimit, arch_.undefinedFill) {}

Allocation Context::allocate(const machine::GlobalMemory::Request& request) {
  return {&memory_.allocate(request), {this}};
}

Allocation Context::adopt(std::string name, std::span<std::uint8_t> hostBytes) {
  return {&memory_.adopt(std::move(name), hostBytes), {this}};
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

/// A launch holds pointers to the regions that it has touched, freed ones included.
void Context::forgetOldRegions() {
  if (activeLaunches_ == 0)
    memory_.forgetOldRegions();
}

} // namespace ptxi::runtime
