#pragma once

#include "cuda/objects/graph_memory.h"
#include "cuda/objects/streams.h"

namespace ptxi::cuda {

/// A cudaGraphExecUpdateResultInfo.
struct UpdateResult {
  enum Kind : int { kSuccess, kTopologyChanged = 2, kNodeTypeChanged }; // NOLINT(performance-enum-size): C's size.

  Kind kind = kSuccess;
  Handle node = 0;
  Handle fromNode = 0;
};

/// Snapshots of graphs, which can be launched. Their nodes keep the handles that they had. Every function throws
/// Failure.
class Executables {
public:
  Executables(Graphs& graphs, GraphMemory& memory, Streams& streams)
      : graphs_(graphs), memory_(memory), streams_(streams) {}

  Handle instantiate(Handle handle, std::uint64_t flags);
  void destroy(Handle executable) { executables_.destroy(executable); }
  std::uint64_t flagsOf(Handle executable) { return executables_[executable].flags; }
  void launch(Handle handle, Handle stream);

  runtime::Graph::Node& node(Handle executable, Handle handle);
  /// Takes the parameters of a graph that has the same shape.
  UpdateResult update(Handle handle, Handle graph);
  UpdateResult updateNested(runtime::Graph& nested, Handle graph);

private:
  struct Executable {
    std::shared_ptr<runtime::Graph> graph;
    std::uint64_t flags = 0;
    GraphResources resources;
    /// Launches of one executable graph never overlap.
    std::shared_ptr<runtime::Event> lastLaunch = std::make_shared<runtime::Event>();
  };

  void accountForMemory(Executable& executable);

  Graphs& graphs_;
  GraphMemory& memory_;
  Streams& streams_;
  HandleTable<Executable, Code::InvalidValue> executables_;
};

} // namespace ptxi::cuda
