#include "cuda/objects/graphs.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

using runtime::Graph;

struct TypeOfAction {
  NodeType operator()(const runtime::Marker& /*marker*/) const { return NodeType::Empty; }
  NodeType operator()(const runtime::KernelLaunch& /*launch*/) const { return NodeType::Kernel; }
  NodeType operator()(const runtime::Computation& /*computation*/) const { return NodeType::Kernel; }
  NodeType operator()(const runtime::Copy& /*copy*/) const { return NodeType::Copy; }
  NodeType operator()(const runtime::Fill& fill) const {
    return fill.signals ? NodeType::MemoryOperation : NodeType::Fill;
  }
  NodeType operator()(const runtime::WaitValue& /*wait*/) const { return NodeType::MemoryOperation; }
  NodeType operator()(const runtime::HostCall& /*call*/) const { return NodeType::Host; }
  NodeType operator()(const runtime::RecordEvent& /*record*/) const { return NodeType::RecordEvent; }
  NodeType operator()(const runtime::WaitEvent& /*wait*/) const { return NodeType::WaitEvent; }
  NodeType operator()(const runtime::Subgraph& /*subgraph*/) const { return NodeType::Graph; }
  NodeType operator()(const runtime::Conditional& /*conditional*/) const { return NodeType::Conditional; }
  NodeType operator()(const runtime::Lifetime& lifetime) const {
    return lifetime.change == runtime::Lifetime::Change::Free ? NodeType::Free : NodeType::Allocate;
  }
};

} // namespace

NodeType typeOf(const runtime::Command& command) { return std::visit(TypeOfAction(), command.action); }

Handle Graphs::enter(const std::shared_ptr<Graph>& graph, bool isNested) {
  const Handle handle = handles_[graph.get()] = graphs_.add({graph, isNested});
  for (auto& [id, node] : graph->nodes) {
    nodes_.try_emplace(id).first->second.graph = handle;
    for (const std::shared_ptr<Graph>& nested : graphsIn(node.command))
      enter(nested, true);
  }
  return handle;
}

void Graphs::forget(Graph& outermost) {
  const std::shared_ptr<Graph> alive = graphs_[handleOf(outermost)].graph;
  outermost.forEachGraph([&](Graph& graph) {
    for (const auto& entry : graph.nodes)
      nodes_.erase(entry.first);
    graphs_.erase(handles_.extract(&graph).mapped());
  });
}

Handle Graphs::create() { return enter(std::make_shared<Graph>(), false); }

void Graphs::destroy(Handle graph) {
  require(!graphs_[graph].isNested);
  forget((*this)[graph]);
}

bool Graphs::isUnique(Handle handle) {
  bool unique = false;
  (*this)[handle].forEachGraph([&](Graph& graph) {
    for (const auto& entry : graph.nodes) {
      const NodeType type = typeOf(entry.second.command);
      unique |= type == NodeType::Allocate || type == NodeType::Free || type == NodeType::Conditional;
    }
  });
  return unique;
}

GraphResources Graphs::allResourcesOf(Handle handle) {
  GraphResources all;
  (*this)[handle].forEachGraph([&](Graph& graph) {
    const GraphResources& own = resourcesOf(handleOf(graph));
    std::ranges::copy(own.conditions, std::back_inserter(all.conditions));
    std::ranges::copy(own.objects, std::back_inserter(all.objects));
  });
  return all;
}

std::shared_ptr<machine::Region> Graphs::conditionAt(Address handle) {
  for (const auto& entry : graphs_)
    for (const Condition& condition : entry.second.resources.conditions)
      if (condition.value->base == handle)
        return condition.value;
  throw Failure{Code::InvalidValue, "the conditional handle is not one of any graph"};
}

Handle Graphs::clone(Handle original) {
  if (isUnique(original))
    throw Failure{Code::NotSupported, "a graph with memory nodes or conditional nodes cannot be copied"};
  const Handle twin = enter((*this)[original].clone([&](Graph::NodeId id) {
    return nodes_.add({.clonedFrom = id, .extras = {.attributes = extrasOf(id).attributes}});
  }),
                            false);
  resourcesOf(twin) = allResourcesOf(original);
  return twin;
}

std::shared_ptr<Graph> Graphs::giveForNesting(Handle graph) {
  require(!std::exchange(graphs_[graph].isNested, true));
  return graphs_[graph].graph;
}

std::shared_ptr<Graph> Graphs::copyForNesting(Handle graph) { return giveForNesting(clone(graph)); }

Handle Graphs::findInClone(Handle node, Handle clone) {
  for (const auto& entry : (*this)[clone].nodes)
    if (nodes_[entry.first].clonedFrom == node)
      return entry.first;
  throw Failure{Code::InvalidValue};
}

Handle Graphs::addNode(Handle graph, std::vector<Graph::Edge> dependencies, runtime::Command command) {
  Graph& target = (*this)[graph];
  std::set<Handle> named;
  for (const Graph::Edge& edge : dependencies)
    require(graphOf(edge.from) == graph && named.insert(edge.from).second);
  for (const std::shared_ptr<Graph>& nested : graphsIn(command))
    nested->forEachGraph([&](Graph& inner) { require(&inner != &target); });
  const Handle handle = nodes_.add({graph});
  target.nodes[handle] = {std::move(command), std::move(dependencies)};
  return handle;
}

void Graphs::destroyNode(Handle handle) {
  Graph& graph = (*this)[graphOf(handle)];
  const auto changesMemory = [](const auto& entry) {
    return std::holds_alternative<runtime::Lifetime>(entry.second.command.action);
  };
  require(std::ranges::none_of(graph.nodes, changesMemory), Code::NotSupported);
  for (const std::shared_ptr<Graph>& nested : graphsIn(node(handle).command))
    forget(*nested);
  graph.erase(handle);
  nodes_.erase(handle);
}

void Graphs::addEdge(Handle graph, Graph::Edge edge, Handle to) {
  require(graphOf(edge.from) == graph && graphOf(to) == graph && edge.from != to);
  std::vector<Graph::Edge>& edges = node(to).dependencies;
  require(std::ranges::count(edges, edge.from, &Graph::Edge::from) == 0);
  edges.push_back(edge);
}

void Graphs::removeEdge(Handle graph, Handle from, Handle to) {
  require(graphOf(to) == graph);
  require(std::erase_if(node(to).dependencies, [&](const Graph::Edge& edge) { return edge.from == from; }) != 0);
}

} // namespace ptxi::cuda
