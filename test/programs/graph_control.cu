// Conditional nodes and memory nodes.
// nvcc: -arch=sm_90
#include "check.h"

__global__ void countDown(int* left, int* rounds, cudaGraphConditionalHandle handle) {
  ++*rounds;
  cudaGraphSetConditional(handle, --*left > 0);
}
__global__ void choose(cudaGraphConditionalHandle handle, const int* value) { cudaGraphSetConditional(handle, *value); }
__global__ void store(int* where, int value) { *where = value; }

cudaStream_t stream;

cudaGraph_t* addConditional(cudaGraph_t graph, const cudaGraphNode_t* after, cudaGraphConditionalHandle handle,
                            cudaGraphConditionalNodeType type, unsigned bodies) {
  cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
  params.conditional = {handle, type, bodies};
  cudaGraphNode_t node;
  CHECK(cudaGraphAddNode(&node, graph, after, nullptr, after != nullptr, &params));
  return params.conditional.phGraph_out;
}

template <class Work>
void captureInto(cudaGraph_t graph, Work work) {
  CHECK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(stream, nullptr));
}

size_t graphBytes(cudaGraphMemAttributeType which) {
  size_t bytes;
  CHECK(cudaDeviceGetGraphMemAttribute(0, which, &bytes));
  return bytes;
}

int main() {
  int* values;
  CHECK(cudaMalloc(&values, 8));
  CHECK(cudaStreamCreate(&stream));
  cudaGraph_t graph;
  cudaGraphExec_t exec, second;
  cudaGraphConditionalHandle handle;
  cudaGraphNode_t node;
  const auto runWith = [&](int input) {
    const int start[] = {input, 0};
    CHECK(cudaMemcpy(values, start, 8, cudaMemcpyHostToDevice));
    CHECK(cudaGraphLaunch(exec, stream));
    std::printf("%d gives %d\n", input, fetch(values + 1));
  };

  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  TRY(cudaGraphInstantiate(&exec, graph));
  captureInto(*addConditional(graph, nullptr, handle, cudaGraphCondTypeWhile, 1),
              [&] { countDown<<<1, 1, 0, stream>>>(values, values + 1, handle); });
  CHECK(cudaGraphInstantiate(&exec, graph));
  runWith(5);
  runWith(0);
  TRY(cudaGraphInstantiate(&second, graph));
  TRY(cudaGraphClone(&graph, graph));

  for (const cudaGraphConditionalNodeType type : {cudaGraphCondTypeIf, cudaGraphCondTypeSwitch}) {
    size_t one = 1;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&handle, graph));
    captureInto(graph, [&] { choose<<<1, 1, 0, stream>>>(handle, values); });
    CHECK(cudaGraphGetNodes(graph, &node, &one));
    cudaGraph_t* bodies = addConditional(graph, &node, handle, type, 2);
    for (int i = 0; i < 2; ++i)
      captureInto(bodies[i], [&] { store<<<1, 1, 0, stream>>>(values + 1, 10 + i); });
    CHECK(cudaGraphInstantiate(&exec, graph));
    for (int input = 0; input < 3; ++input)
      runWith(input);
  }

  int* scratch;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&scratch, 4, stream));
  store<<<1, 1, 0, stream>>>(scratch, 21);
  CHECK(cudaMemcpyAsync(values + 1, scratch, 4, cudaMemcpyDeviceToDevice, stream));
  CHECK(cudaFreeAsync(scratch, stream));
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph));
  runWith(0);
  runWith(1);
  TRY(cudaGraphInstantiate(&second, graph));
  TRY(cudaGraphClone(&graph, graph));

  cudaMemAllocNodeParams allocation = {};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location = {cudaMemLocationTypeDevice, 0};
  allocation.bytesize = 1 << 20;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation));
  TRY(cudaGraphAddMemFreeNode(&node, graph, &node, 1, values));
  TRY(cudaGraphDestroyNode(node));
  scratch = static_cast<int*>(allocation.dptr);
  CHECK(cudaGraphInstantiate(&exec, graph));
  CHECK(cudaGraphLaunch(exec, stream));
  store<<<1, 1, 0, stream>>>(scratch, 33);
  std::printf("outside the graph: %d, in use %d\n", fetch(scratch), graphBytes(cudaGraphMemAttrUsedMemCurrent) != 0);
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaFreeAsync(scratch, stream));
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaFree(scratch));
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
  TRY(cudaGraphLaunch(exec, stream));
  TRY(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  TRY(cudaFree(scratch));
  CHECK(cudaDeviceGraphMemTrim(0));
  std::printf("reserved after a trim: %zu\n", graphBytes(cudaGraphMemAttrReservedMemCurrent));
}
