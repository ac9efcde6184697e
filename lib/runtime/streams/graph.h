#pragma once

#include "runtime/streams/command.h"

namespace ptxi::runtime {

/// Commands and the dependencies among them, to be issued together any number of times.
class Graph {
public:
  /// Whoever adds a node chooses its id. Of the nodes that are ready, the one with the lowest id runs first.
  using NodeId = std::uint64_t;

  struct Edge {
    NodeId from = 0;
    /// The dependent kernel may begin early, as with KernelLaunch::overlapsPredecessor.
    bool programmatic = false;

    bool operator==(const Edge&) const = default;
  };

  struct Node {
    Command command;
    std::vector<Edge> dependencies;
    /// A disabled node only passes the order on.
    bool enabled = true;
  };

  std::map<NodeId, Node> nodes;

  /// The nodes in an order that keeps to the edges. Those on a cycle, and all after them, are left out.
  std::vector<NodeId> sorted() const;
  /// Removes the node and its edges.
  void erase(NodeId id);

  /// Copies nested graphs too. Each node of the copy has the id that `rename` gives.
  std::shared_ptr<Graph> clone(llvm::function_ref<NodeId(NodeId)> rename) const;
  /// Visits this graph and all that are nested in it.
  void forEachGraph(llvm::function_ref<void(Graph&)> visit);
};

/// The graphs that are nested in a command.
std::span<std::shared_ptr<Graph>> graphsIn(Command& command);

} // namespace ptxi::runtime
