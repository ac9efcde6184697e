// Issuing commands, and running those whose turn has come.

#include "runtime/streams/queue.h"

#include "runtime/streams/threads.h"
#include "support/text.h"

#include <cstring>

namespace ptxi::runtime {
namespace {

/// A host function that takes longer is taken to wait for something.
constexpr std::chrono::milliseconds kPatienceWithHostCall{200};
constexpr std::uint64_t kMostRoundsOfGraph = 1'000'000;
/// How many commands the adversary lets gather, on average.
constexpr std::uint64_t kCommandsPutOff = 8;

const Graph* chooseBody(const Conditional& conditional, std::uint64_t roundsRun) {
  std::uint32_t value = 0;
  std::memcpy(&value, conditional.value->bytes, sizeof(value));
  if (roundsRun != 0 && conditional.kind != Conditional::Kind::While)
    return nullptr;
  const std::size_t index = conditional.kind == Conditional::Kind::Switch ? value : (value != 0 ? 0 : 1);
  return index < conditional.bodies.size() ? conditional.bodies[index].get() : nullptr;
}

void inheritOrder(Work& work) {
  Ordering& ordering = work.ordering;
  ordering.earlyClock = ordering.clock;
  for (const Dependency& dependency : std::exchange(work.dependencies, {})) {
    const Work& before = *dependency.work;
    const std::optional<VectorClock>& trigger = before.triggerClock;
    const bool overlaps = dependency.programmatic && trigger;
    ordering.clock.join(before.ordering.clock);
    ordering.earlyClock.join(overlaps ? *trigger : before.ordering.clock);
    work.beginsEarly |= overlaps;
  }
}

} // namespace

Queue::Queue(Context& context, Supervisor& supervisor, std::recursive_mutex& lock)
    : lock_(lock), executor_(context, supervisor) {
  if (const schedule::RunOptions options = supervisor.runOptions(); options.schedule == schedule::Schedule::Adversarial)
    adversary_.emplace(options.seed);
}

std::vector<Ticket> Queue::lastOf(const Stream& stream) const {
  std::vector<Ticket> last;
  if (stream.last != nullptr)
    last.push_back(stream.last);
  if (&stream == &legacy_)
    for (const auto& entry : sinceLegacy_)
      last.push_back(entry.second);
  else if (stream.blocking && legacy_.last != nullptr)
    last.push_back(legacy_.last);
  return last;
}

Ticket Queue::enqueue(Stream& stream, Command command, bool awaited) {
  const auto* launch = std::get_if<KernelLaunch>(&command.action);
  std::vector<Dependency> dependencies;
  for (const Ticket& before : lastOf(stream))
    dependencies.push_back({before, launch != nullptr && launch->overlapsPredecessor && before == stream.last});
  stream.last = submit(std::move(command), std::move(dependencies), stream.name, awaited);
  if (&stream == &legacy_)
    sinceLegacy_.clear();
  else if (stream.blocking)
    sinceLegacy_[stream.name] = stream.last;
  lastIssue_ = Clock::now();
  if (adversary_ && (*adversary_)() % kCommandsPutOff != 0)
    watchLeftovers();
  else
    runReady();
  return stream.last;
}

Ticket Queue::submit(Command command, std::vector<Dependency> dependencies, const std::string& stream, bool awaited) {
  if (const auto* subgraph = std::get_if<Subgraph>(&command.action))
    return submit({}, submitGraph(*subgraph->graph, dependencies, stream), stream);
  if (const auto* wait = std::get_if<WaitEvent>(&command.action); wait != nullptr && wait->event->record != nullptr)
    dependencies.push_back({wait->event->record});
  Ticket work = std::make_shared<Work>(Work{++issued_, std::move(command), stream, awaited});
  if (const auto* record = std::get_if<RecordEvent>(&work->command.action))
    record->event->record = work;
  work->ordering.clock = executor_.order().hostClock();
  ++unfinished_;
  await(work, std::move(dependencies));
  return work;
}

std::vector<Dependency> Queue::submitGraph(const Graph& graph, const std::vector<Dependency>& before,
                                           const std::string& stream) {
  std::map<Graph::NodeId, Ticket> tickets;
  std::vector<Dependency> all = before;
  for (const Graph::NodeId id : graph.sorted()) {
    const Graph::Node& node = graph.nodes.at(id);
    std::vector<Dependency> dependencies = node.dependencies.empty() ? before : std::vector<Dependency>();
    for (const Graph::Edge& edge : node.dependencies)
      dependencies.push_back({tickets.at(edge.from), edge.programmatic});
    all.push_back({tickets[id] = submit(node.enabled ? node.command : Command(), std::move(dependencies), stream)});
  }
  return all;
}

void Queue::await(const Ticket& work, std::vector<Dependency> dependencies) {
  work->dependencies = std::move(dependencies);
  for (const Dependency& dependency : work->dependencies)
    if (!dependency.work->done) {
      dependency.work->dependents.push_back(work);
      ++work->unmetDependencies;
    }
  if (work->unmetDependencies == 0)
    ready_.emplace(work->number, work);
}

std::map<std::uint64_t, Ticket>::iterator Queue::chooseReady() {
  const auto canStart = [&](const auto& entry) { return !executor_.mustWaitForLaunch(*entry.second); };
  if (adversary_ && ready_.size() > 1)
    if (const auto drawn = std::next(ready_.begin(), static_cast<std::ptrdiff_t>((*adversary_)() % ready_.size()));
        canStart(*drawn))
      return drawn;
  return std::ranges::find_if(ready_, canStart);
}

void Queue::runReady() {
  while (!isHeld()) {
    const auto next = chooseReady();
    if (next == ready_.end())
      break;
    start(ready_.extract(next).mapped());
  }
  watchLeftovers();
}

void Queue::watchLeftovers() {
  if (unfinished_ != 0 && !leftoverThread_.joinable())
    leftoverThread_ = startServiceThread([this] { serveLeftovers(); });
  if (leftoverThread_.joinable())
    changed_.notify_all();
}

void Queue::start(const Ticket& work) {
  work->ordering.clock.join(executor_.order().hearsay());
  inheritOrder(*work);
  const Action& action = work->command.action;
  if (const auto* call = std::get_if<HostCall>(&action);
      call != nullptr && (!executor_.fault || call->runsAfterFault)) {
    executor_.order().hostMayHaveHeard(work->ordering.clock);
    if (hostCallsLeft_++ == 0)
      heldUntil_ = Clock::now() + kPatienceWithHostCall;
    callLater(call->run);
    hostCalls_.back().second = work;
  } else if (const auto* conditional = std::get_if<Conditional>(&action); conditional != nullptr && !executor_.fault) {
    branch(work, *conditional);
  } else {
    executor_.run(*work);
    settle(work);
  }
}

/// The command waits for the body that it chooses, and then has another turn.
void Queue::branch(const Ticket& work, const Conditional& conditional) {
  const Graph* body = chooseBody(conditional, work->rounds++);
  if (body != nullptr && work->rounds > kMostRoundsOfGraph)
    executor_.giveUp(Error(Status::Unsupported, concat("a loop of a graph in ", work->stream, " has run ",
                                                       kMostRoundsOfGraph, " times, and may never end")));
  if (body == nullptr || executor_.fault)
    return settle(work);
  const Ticket entry = std::make_shared<Work>(Work{.ordering = work->ordering, .done = true});
  await(work, submitGraph(*body, {{entry}}, work->stream));
}

void Queue::settle(const Ticket& work) {
  if (work->stall != schedule::Stall::None) {
    stalled_.emplace(work->number, work);
    return;
  }
  stalled_.erase(work->number);
  work->done = true;
  work->time = executor_.now();
  work->command = {};
  doneClock_.join(work->ordering.clock);
  --unfinished_;
  for (const Ticket& dependent : std::exchange(work->dependents, {}))
    if (--dependent->unmetDependencies == 0)
      ready_.emplace(dependent->number, dependent);
}

schedule::Stall Queue::resumeStalled() {
  schedule::Stall liveliest = schedule::Stall::Stuck;
  for (const auto& [number, work] : std::map(stalled_)) {
    executor_.run(*work);
    settle(work);
    liveliest = std::min(liveliest, work->stall);
  }
  runReady();
  return liveliest;
}

} // namespace ptxi::runtime
