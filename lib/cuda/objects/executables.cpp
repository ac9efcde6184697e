#include "cuda/objects/executables.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::cuda {
namespace {

constexpr std::uint64_t kAutoFreeOnLaunch = 1;
constexpr std::uint64_t kDeviceLaunch = 4;
constexpr std::uint64_t kAllInstantiationFlags = 15;

/// Nodes correspond in the order in which they were added.
UpdateResult compareShapes(runtime::Graph& old, runtime::Graph& fresh) {
  if (old.nodes.size() != fresh.nodes.size())
    return {UpdateResult::kTopologyChanged};
  std::map<Handle, Handle> counterparts;
  for (const auto& [mine, theirs] : llvm::zip(old.nodes, fresh.nodes))
    counterparts[theirs.first] = mine.first;
  for (auto& [id, node] : fresh.nodes) {
    runtime::Graph::Node& own = old.nodes[counterparts[id]];
    if (typeOf(own.command) != typeOf(node.command))
      return {UpdateResult::kNodeTypeChanged, id};
    if (own.dependencies.size() != node.dependencies.size() ||
        graphsIn(own.command).size() != graphsIn(node.command).size())
      return {UpdateResult::kTopologyChanged, id};
    for (const auto& [mine, theirs] : llvm::zip(own.dependencies, node.dependencies))
      if (mine != runtime::Graph::Edge{counterparts[theirs.from], theirs.programmatic})
        return {UpdateResult::kTopologyChanged, id, theirs.from};
    for (const auto& [mine, theirs] : llvm::zip(graphsIn(own.command), graphsIn(node.command)))
      if (const UpdateResult result = compareShapes(*mine, *theirs); result.kind != UpdateResult::kSuccess)
        return result;
  }
  return {};
}

void takeParameters(runtime::Graph& old, runtime::Graph& fresh) {
  for (const auto& [mine, theirs] : llvm::zip(old.nodes, fresh.nodes)) {
    runtime::Command command = theirs.second.command;
    for (const auto& [kept, given] : llvm::zip(graphsIn(mine.second.command), graphsIn(command))) {
      takeParameters(*kept, *given);
      given = kept;
    }
    mine.second.command = std::move(command);
  }
}

} // namespace

Handle Executables::instantiate(Handle handle, std::uint64_t flags) {
  require(flags <= kAllInstantiationFlags);
  if ((flags & kDeviceLaunch) != 0)
    throw Error(Status::Unsupported, "the program wants to launch a graph from the device, which ptxi cannot do");
  Executable executable{graphs_[handle].clone([](Handle id) { return id; }), flags, graphs_.allResourcesOf(handle)};
  std::set<const machine::Region*> tested;
  executable.graph->forEachGraph([&](runtime::Graph& graph) {
    if (graph.sorted().size() != graph.nodes.size())
      throw Failure{Code::InvalidValue, "the graph has a cycle"};
    for (const auto& entry : graph.nodes)
      if (const auto* conditional = std::get_if<runtime::Conditional>(&entry.second.command.action))
        tested.insert(conditional->value.get());
  });
  for (const Condition& condition : executable.resources.conditions)
    if (!tested.contains(condition.value.get()))
      throw Failure{Code::InvalidValue, "a conditional handle of the graph has no node"};
  if (graphs_.isUnique(handle) && !graphs_.lastInstanceOf(handle).expired())
    throw Failure{Code::NotSupported, "a graph with memory nodes or conditional nodes has one instance at a time"};
  graphs_.lastInstanceOf(handle) = executable.graph;
  return executables_.add(std::move(executable));
}

void Executables::accountForMemory(Executable& executable) {
  std::vector<const runtime::Lifetime*> changes;
  executable.graph->forEachGraph([&](runtime::Graph& graph) {
    for (const auto& entry : graph.nodes)
      if (const auto* lifetime = std::get_if<runtime::Lifetime>(&entry.second.command.action))
        changes.push_back(lifetime);
  });
  for (const runtime::Lifetime* lifetime : changes)
    if (lifetime->change == runtime::Lifetime::Change::Allocate && memory_.isLive(lifetime->address) &&
        (executable.flags & kAutoFreeOnLaunch) == 0)
      throw Failure{Code::InvalidValue, "what the graph allocated in its last launch has not been freed"};
  for (const runtime::Lifetime* lifetime : changes)
    memory_.noteIssued(*lifetime);
}

void Executables::launch(Handle handle, Handle stream) {
  Executable& executable = executables_[handle];
  streams_.requireNotCapturing(stream);
  accountForMemory(executable);
  const auto setConditions = [conditions = executable.resources.conditions](runtime::Context& /*context*/) {
    for (const Condition& condition : conditions)
      if (condition.initial)
        machine::GlobalMemory::write(*condition.value, 0, runtime::argument(*condition.initial));
  };
  const auto keepObjectsUntilNow = [objects = executable.resources.objects](runtime::Context& /*context*/) {};
  streams_.enqueue(stream, {runtime::WaitEvent{executable.lastLaunch}});
  if (!executable.resources.conditions.empty())
    streams_.enqueue(stream, {runtime::Computation{.run = setConditions}});
  streams_.enqueue(stream, {runtime::Subgraph{executable.graph}});
  if (!executable.resources.objects.empty())
    streams_.enqueue(stream, {runtime::Computation{.run = keepObjectsUntilNow}});
  streams_.enqueue(stream, {runtime::RecordEvent{executable.lastLaunch}});
}

runtime::Graph::Node& Executables::node(Handle executable, Handle handle) {
  runtime::Graph::Node* node = nullptr;
  executables_[executable].graph->forEachGraph([&](runtime::Graph& graph) {
    if (const auto found = graph.nodes.find(handle); found != graph.nodes.end())
      node = &found->second;
  });
  require(node != nullptr);
  return *node;
}

UpdateResult Executables::updateNested(runtime::Graph& nested, Handle graph) {
  const UpdateResult result = compareShapes(nested, graphs_[graph]);
  if (result.kind == UpdateResult::kSuccess)
    takeParameters(nested, graphs_[graph]);
  return result;
}

UpdateResult Executables::update(Handle handle, Handle graph) {
  Executable& executable = executables_[handle];
  const UpdateResult result = updateNested(*executable.graph, graph);
  if (result.kind == UpdateResult::kSuccess)
    executable.resources = graphs_.allResourcesOf(graph);
  return result;
}

} // namespace ptxi::cuda
