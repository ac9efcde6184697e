#pragma once

#include "cuda/memory.h"
#include "runtime/streams/queue.h"

namespace ptxi::cuda {

/// A cudaLaunchAttributeValue.
using AttributeValue = std::array<std::uint32_t, 16>;

/// A cudaGraphNodeType.
enum class NodeType : int { // NOLINT(performance-enum-size): C has an int.
  Kernel,
  Copy,
  Fill,
  Host,
  Graph,
  Empty,
  WaitEvent,
  RecordEvent,
  Allocate = 10,
  Free,
  MemoryOperation,
  Conditional,
};

NodeType typeOf(const runtime::Command& command);

/// The value of a conditional node.
struct Condition {
  std::shared_ptr<machine::Region> value;
  /// What each launch of the graph sets it to first.
  std::optional<std::uint32_t> initial;
};

/// The program's object, which it wants destroyed when no graph needs it any more.
using UserObject = std::shared_ptr<void>;

/// What a graph keeps alive besides its nodes.
struct GraphResources {
  std::vector<Condition> conditions;
  std::vector<UserObject> objects;
};

/// The graphs that a program can edit. A node's handle is its id. Every function throws Failure.
class Graphs {
public:
  /// What only the program's own queries need of a kernel node.
  struct KernelNodeExtras {
    std::vector<void*> argumentPointers;
    std::map<int, AttributeValue> attributes;
  };

  Handle create();
  void destroy(Handle graph);
  Handle clone(Handle original);
  /// A copy to nest in another graph.
  std::shared_ptr<runtime::Graph> copyForNesting(Handle graph);
  /// Hands the graph itself over for nesting.
  std::shared_ptr<runtime::Graph> giveForNesting(Handle graph);

  runtime::Graph& operator[](Handle graph) { return *graphs_[graph].graph; }
  Handle handleOf(const runtime::Graph& graph) const { return handles_.at(&graph); }
  GraphResources& resourcesOf(Handle graph) { return graphs_[graph].resources; }
  std::shared_ptr<machine::Region> conditionAt(Address handle);
  /// With those of the graphs in it.
  GraphResources allResourcesOf(Handle handle);
  /// A graph with memory nodes or conditional nodes cannot be copied, and has one executable graph at a time.
  bool isUnique(Handle handle);
  std::weak_ptr<runtime::Graph>& lastInstanceOf(Handle graph) { return graphs_[graph].lastInstance; }

  Handle addNode(Handle graph, std::vector<runtime::Graph::Edge> dependencies, runtime::Command command);
  void destroyNode(Handle handle);
  runtime::Graph::Node& node(Handle node) { return (*this)[graphOf(node)].nodes.at(node); }
  Handle graphOf(Handle node) { return nodes_[node].graph; }
  KernelNodeExtras& extrasOf(Handle node) { return nodes_[node].extras; }
  Handle findInClone(Handle node, Handle clone);

  void addEdge(Handle graph, runtime::Graph::Edge edge, Handle to);
  void removeEdge(Handle graph, Handle from, Handle to);

private:
  struct GraphRecord {
    std::shared_ptr<runtime::Graph> graph;
    bool isNested = false;
    GraphResources resources;
    std::weak_ptr<runtime::Graph> lastInstance;
  };

  struct NodeRecord {
    Handle graph = 0;
    Handle clonedFrom = 0;
    KernelNodeExtras extras;
  };

  /// Both take in the graphs that are nested in it.
  Handle enter(const std::shared_ptr<runtime::Graph>& graph, bool isNested);
  void forget(runtime::Graph& outermost);

  HandleTable<GraphRecord, Code::InvalidValue> graphs_;
  HandleTable<NodeRecord, Code::InvalidValue> nodes_;
  std::map<const runtime::Graph*, Handle> handles_;
};

} // namespace ptxi::cuda
