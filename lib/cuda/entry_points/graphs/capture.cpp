// Capturing streams into graphs.

#include "cuda/entry_points/graphs/edges.h"

namespace ptxi::cuda {
namespace {

struct CaptureQuery {
  int* status = nullptr;
  std::uint64_t* id = nullptr;
  Handle* graph = nullptr;
  const Handle** frontier = nullptr;
  const EdgeData** edgeData = nullptr;
  std::size_t* count = nullptr;
};

void describeCapture(Device& device, Handle stream, const CaptureQuery& answers) {
  enum : std::uint8_t { kNone, kActive, kInvalidated };
  const Capture* capture = device.streams().captureOf(stream);
  put(answers.status, capture == nullptr ? kNone : (capture->invalidated ? kInvalidated : kActive));
  if (capture == nullptr || capture->invalidated)
    return;
  const std::vector<Handle>& frontier = device.streams()[stream].frontier;
  thread_local std::vector<EdgeData> plainEdges;
  plainEdges.resize(frontier.size());
  offer(answers.id, capture->id);
  offer(answers.graph, capture->graph);
  offer(answers.frontier, frontier.data());
  offer(answers.edgeData, plainEdges.data());
  offer(answers.count, frontier.size());
}

std::vector<Handle> nodesAmong(const Dependencies& dependencies) {
  std::vector<Handle> nodes;
  for (const runtime::Graph::Edge& edge : dependencies.edges())
    nodes.push_back(edge.from);
  return nodes;
}

void changeFrontier(Device& device, Handle handle, const Dependencies& dependencies, unsigned flags) {
  constexpr unsigned kReplace = 1;
  Stream& stream = device.streams()[handle];
  require(flags <= kReplace);
  require(stream.capture != nullptr, Code::IllegalState);
  std::vector<Handle> frontier = flags == kReplace ? std::vector<Handle>() : stream.frontier;
  for (const Handle node : nodesAmong(dependencies)) {
    require(device.graphs().graphOf(node) == stream.capture->graph);
    if (std::ranges::count(frontier, node) == 0)
      frontier.push_back(node);
  }
  stream.frontier = std::move(frontier);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaStreamBeginCapture, cuStreamBeginCapture_v2, (Handle stream, CaptureMode mode),
           call([&](Device& device) { device.streams().beginCapture(stream, mode); }))

PTXI_ENTRY Code cuStreamBeginCapture(Handle stream) { return cuStreamBeginCapture_v2(stream, CaptureMode::Global); }

PTXI_TWINS(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph,
           (Handle stream, Handle graph, const Handle* nodes, const EdgeData* data, std::size_t count,
            CaptureMode mode),
           call([&](Device& device) {
             device.graphs()[graph];
             device.streams().beginCapture(stream, mode, graph, nodesAmong({nodes, count, data}));
           }))

PTXI_TWINS(cudaStreamEndCapture, cuStreamEndCapture, (Handle stream, Out<Handle> graph), call([&](Device& device) {
             offer(graph, 0);
             offer(graph, device.streams().endCapture(stream));
           }))

PTXI_TWINS(cudaStreamIsCapturing, cuStreamIsCapturing, (Handle stream, Out<int> status),
           call([&](Device& device) { describeCapture(device, stream, {status}); }))

PTXI_TWINS(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, (CaptureMode * mode),
           query([&](Device& /*device*/) {
             require(mode != nullptr && *mode >= CaptureMode::Global && *mode <= CaptureMode::Relaxed);
             std::swap(*mode, threadCaptureMode());
           }))

PTXI_ENTRY Code cuStreamGetCaptureInfo(Handle stream, Out<int> status, Out<std::uint64_t> id) {
  return call([&](Device& device) { describeCapture(device, stream, {status, id}); });
}

PTXI_TWINS(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2,
           (Handle stream, Out<int> status, Out<std::uint64_t> id, Out<Handle> graph, const Handle** frontier,
            Out<std::size_t> count),
           call([&](Device& device) {
             describeCapture(device, stream, {status, id, graph, frontier, nullptr, count});
           }))

PTXI_TWINS(cudaStreamGetCaptureInfo_v3, cuStreamGetCaptureInfo_v3,
           (Handle stream, Out<int> status, Out<std::uint64_t> id, Out<Handle> graph, const Handle** frontier,
            const EdgeData** data, Out<std::size_t> count),
           call([&](Device& device) {
             describeCapture(device, stream, {status, id, graph, frontier, data, count});
           }))

/// Before CUDA 13 it had only its first three parameters.
PTXI_ENTRY Code cudaStreamGetCaptureInfo(Handle stream, Out<int> status, Out<std::uint64_t> id, Out<Handle> graph,
                                         const Handle** frontier, const EdgeData** data, Out<std::size_t> count) {
  return call([&](Device& device) {
    describeCapture(device, stream,
                    device.runtimeVersion() >= kCuda13 ? CaptureQuery{status, id, graph, frontier, data, count}
                                                       : CaptureQuery{status, id});
  });
}

PTXI_ENTRY Code cuStreamUpdateCaptureDependencies(Handle stream, const Handle* nodes, std::size_t count,
                                                  unsigned flags) {
  return call([&](Device& device) { changeFrontier(device, stream, {nodes, count}, flags); });
}

PTXI_TWINS(cudaStreamUpdateCaptureDependencies_v2, cuStreamUpdateCaptureDependencies_v2,
           (Handle stream, const Handle* nodes, const EdgeData* data, std::size_t count, unsigned flags),
           call([&](Device& device) {
             changeFrontier(device, stream, {nodes, count, data}, flags);
           }))

PTXI_ENTRY Code cudaStreamUpdateCaptureDependencies(Handle stream, const Handle* nodes, const EdgeData* third,
                                                    std::size_t fourth, unsigned fifth) {
  return call([&](Device& device) {
    const auto [data, count] = edgeDataAndCount(device, third, fourth);
    changeFrontier(device, stream, {nodes, count, data},
                   device.runtimeVersion() >= kCuda13 ? fifth : static_cast<unsigned>(fourth));
  });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
