#include "schedule/execution.h"

#include "schedule/adversarial/interleaver.h"
#include "schedule/choosers/random.h"
#include "schedule/choosers/replay.h"
#include "schedule/dispatcher.h"
#include "schedule/threads/parallel.h"
#include "schedule/validate.h"

#include <cfenv>

namespace ptxi::schedule {
namespace {

/// Handlers use the host's arithmetic, which the program around us may have set to flush or to round otherwise.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV); // NOLINT(performance-no-int-to-ptr)
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_{};
};

/// Tells the observers where a script leaves the usual path.
class AnnouncingChooser final : public machine::Chooser {
public:
  AnnouncingChooser(const machine::Grid& grid, const Script& script) : grid_(grid), chooser_(chooserFor(script)) {}

  std::size_t choose(const machine::Choice& choice) override {
    const std::size_t option = chooser_->choose(choice);
    if (option != choice.usual)
      grid_.notify(&machine::Observer::onChoice, choice, option);
    return option;
  }

private:
  const machine::Grid& grid_;
  std::unique_ptr<machine::Chooser> chooser_;
};

void bindParameters(machine::Grid& grid, const Launch& launch, std::vector<std::uint8_t>& bytes) {
  bytes.resize(grid.kernel->parameterBytes + 1);
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    std::copy(launch.arguments[i].begin(), launch.arguments[i].end(), bytes.begin() + grid.kernel->parameterOffsets[i]);
  machine::Region& region = grid.parameters;
  region.kind = machine::Region::Kind::Variable;
  region.space = ir::Space::Param;
  region.base = machine::kParamWindow + machine::kKernelParameterBase;
  region.size = region.allocatedSize = grid.kernel->parameterBytes;
  region.bytes = bytes.data();
}

void enlistObservers(machine::Grid& grid, const RunOptions& options) {
  grid.observers = options.observers;
  for (machine::Observer* observer : options.observers) {
    if (observer->interests().steps)
      grid.stepObservers.push_back(observer);
    if (observer->interests().privateAccesses)
      grid.privateAccessObservers.push_back(observer);
  }
}

lower::Instrumentation instrumentationOf(const machine::Grid& grid) {
  if (!grid.stepObservers.empty() || !grid.privateAccessObservers.empty())
    return lower::Instrumentation::Debug;
  const bool watched = !grid.observers.empty() || grid.checks.has(findings::FindingKind::Uninitialized);
  return watched ? lower::Instrumentation::Checks : lower::Instrumentation::None;
}

} // namespace

struct Execution::State {
  RunOptions options;
  machine::Grid grid;
  std::vector<std::uint8_t> parameters;
  Collector collector{grid, options};
  std::unique_ptr<machine::Chooser> chooser;
  std::optional<WeakMemory> weakMemory;
  std::unique_ptr<Scheduler> scheduler;
  std::optional<HostThreads> threads;
  bool begun = false;
  bool ended = false;

  void prepareSchedule(std::uint64_t id);
  void makeScheduler();
  /// Returns nothing if the launch was paused.
  std::optional<Ending> proceed();
};

void Execution::State::prepareSchedule(std::uint64_t id) {
  if (options.schedule == Schedule::Replay && options.script.launch.value_or(id) != id)
    options.schedule = Schedule::Default;
  if (options.schedule == Schedule::Random)
    chooser = std::make_unique<RandomChooser>(options.seed);
  if (options.schedule == Schedule::Adversarial || options.schedule == Schedule::Replay) {
    const Script script = options.schedule == Schedule::Replay ? options.script : Script{.seed = options.seed};
    chooser = script.decisions.empty() ? chooserFor(script) : std::make_unique<AnnouncingChooser>(grid, script);
    options.chooser = chooser.get();
  }
  if (options.chooser == nullptr)
    return;
  weakMemory.emplace();
  if (options.chooser->reordersMemory())
    options.observers.insert(options.observers.begin(), &*weakMemory);
}

void Execution::State::makeScheduler() {
  if (weakMemory) {
    scheduler = std::make_unique<Interleaver>(grid, *options.chooser, *weakMemory);
    return;
  }
  auto dispatcher = std::make_unique<Dispatcher>(grid, options.schedule, chooser.get());
  threads.emplace(grid, options, collector, *dispatcher);
  scheduler = std::move(dispatcher);
}

std::optional<Ending> Execution::State::proceed() {
  Ending ending;
  for (;;) {
    const std::uint64_t doneBefore = scheduler->clustersDone();
    const Scheduler::State state = advanceGuarded(*scheduler, options, ending);
    collector.takeOutput(scheduler->log(), scheduler->clustersDone() - doneBefore);
    if (state != Scheduler::State::Running)
      return state == Scheduler::State::Done ? std::optional(ending) : std::nullopt;
    if (threads && (ending = threads->share()))
      return ending;
  }
}

Execution::Execution(lower::Program& program, const Launch& launch, RunOptions options, std::uint64_t id)
    : state_(std::make_unique<State>()) {
  validateLaunch(program.module(), program.arch(), launch);
  const ir::Function& function = program.module().functions[launch.kernel];
  state_->options = std::move(options);
  machine::Grid& grid = state_->grid;
  state_->prepareSchedule(id);
  enlistObservers(grid, state_->options);
  grid.checks = state_->options.checks;
  const lower::Passes passes = state_->options.passes ? *state_->options.passes : lower::Passes::fromEnvironment();
  grid.kernel = &program.kernel(launch.kernel, launch.sharedBytes, {instrumentationOf(grid), passes});
  grid.arch = &program.arch();
  grid.memory = state_->options.memory != nullptr ? state_->options.memory : &program.memory();
  grid.size = launch.grid;
  grid.blockSize = launch.block;
  grid.clusterSize = launch.cluster.value_or(function.requiredCluster.value_or(ir::Dim3()));
  grid.explicitCluster = launch.cluster || function.requiredCluster;
  grid.id = id;
  grid.environment = launch.environment;
  grid.limits = state_->options.limits;
  bindParameters(grid, launch, state_->parameters);
  state_->makeScheduler();
  state_->scheduler->pauseAtStalls(state_->options.pausesAtStalls && grid.kernel->ordersBlocks);
}

Execution::~Execution() = default;

bool Execution::run() {
  if (state_->ended)
    return true;
  const DefaultFloatEnvironment environment;
  if (!std::exchange(state_->begun, true))
    state_->grid.notify(&machine::Observer::onLaunchBegin, state_->grid);
  std::optional<Ending> ending = state_->proceed();
  if (!ending)
    return false;
  state_->ended = true;
  state_->collector.end(std::move(*ending));
  state_->grid.notify(&machine::Observer::onLaunchEnd, state_->grid);
  return true;
}

const Outcome& Execution::outcome() { return state_->collector.outcome(state_->scheduler->log()); }
Stall Execution::stall() const { return state_->scheduler->stall(); }
void Execution::abandon() { state_->scheduler->pauseAtStalls(false); }
const machine::Grid& Execution::grid() const { return state_->grid; }
machine::Warp* Execution::pausedWarp() const { return state_->scheduler->pausedWarp(); }
std::vector<machine::Cluster*> Execution::residentClusters() const { return state_->scheduler->residentClusters(); }

} // namespace ptxi::schedule
