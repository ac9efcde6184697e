#include "runtime/streams/graph.h"

#include <set>

namespace ptxi::runtime {

std::span<std::shared_ptr<Graph>> graphsIn(Command& command) {
  if (auto* subgraph = std::get_if<Subgraph>(&command.action))
    return {&subgraph->graph, 1};
  if (auto* conditional = std::get_if<Conditional>(&command.action))
    return conditional->bodies;
  return {};
}

std::vector<Graph::NodeId> Graph::sorted() const {
  std::map<NodeId, std::size_t> unmet;
  std::map<NodeId, std::vector<NodeId>> dependents;
  std::set<NodeId> ready;
  for (const auto& [id, node] : nodes) {
    unmet[id] = node.dependencies.size();
    for (const Edge& edge : node.dependencies)
      dependents[edge.from].push_back(id);
    if (node.dependencies.empty())
      ready.insert(id);
  }
  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const NodeId dependent : dependents[order.back()])
      if (--unmet[dependent] == 0)
        ready.insert(dependent);
  }
  return order;
}

void Graph::erase(NodeId id) {
  nodes.erase(id);
  for (auto& entry : nodes)
    std::erase_if(entry.second.dependencies, [&](const Edge& edge) { return edge.from == id; });
}

std::shared_ptr<Graph> Graph::clone(llvm::function_ref<NodeId(NodeId)> rename) const {
  std::map<NodeId, NodeId> names;
  for (const auto& entry : nodes)
    names[entry.first] = rename(entry.first);
  auto twin = std::make_shared<Graph>();
  for (const auto& [id, original] : nodes) {
    Node& node = twin->nodes[names[id]] = original;
    for (Edge& edge : node.dependencies)
      edge.from = names[edge.from];
    for (std::shared_ptr<Graph>& nested : graphsIn(node.command))
      nested = nested->clone(rename);
  }
  return twin;
}

void Graph::forEachGraph(llvm::function_ref<void(Graph&)> visit) {
  visit(*this);
  for (auto& entry : nodes)
    for (const std::shared_ptr<Graph>& nested : graphsIn(entry.second.command))
      nested->forEachGraph(visit);
}

} // namespace ptxi::runtime
