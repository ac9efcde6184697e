#pragma once

// Lists of nodes and edges, as programs pass them and ask for them.

#include "cuda/entry.h"

namespace ptxi::cuda {

/// A cudaGraphEdgeData.
struct EdgeData {
  static constexpr std::uint8_t kProgrammaticPort = 1;
  static constexpr std::uint8_t kProgrammaticType = 1;

  std::uint8_t fromPort = 0;
  std::uint8_t toPort = 0;
  std::uint8_t type = 0;
  std::array<std::uint8_t, 5> reserved{};

  static EdgeData of(runtime::Graph::Edge edge) {
    return edge.programmatic ? EdgeData{kProgrammaticPort, 0, kProgrammaticType} : EdgeData();
  }
};

/// The nodes that a new one depends on.
struct Dependencies {
  const Handle* nodes = nullptr;
  std::size_t count = 0;
  const EdgeData* data = nullptr;

  /// Throws Failure.
  std::vector<runtime::Graph::Edge> edges() const {
    require(nodes != nullptr || count == 0);
    std::vector<runtime::Graph::Edge> edges;
    for (std::size_t i = 0; i < count; ++i)
      edges.push_back({nodes[i], data != nullptr && data[i].type == EdgeData::kProgrammaticType});
    return edges;
  }
};

/// CUDA 13 put a pointer to edge data before the count of several functions of the runtime, and kept their names. This
/// takes the two words from where that pointer is now, and gives the pointer and the count.
template <class Data, class Count>
std::pair<Data*, Count> edgeDataAndCount(const Device& device, Data* dataOrCount, Count count) {
  if (device.runtimeVersion() >= kCuda13)
    return {dataOrCount, count};
  return {nullptr, std::bit_cast<Count>(dataOrCount)};
}

} // namespace ptxi::cuda
