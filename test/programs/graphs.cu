// Graphs that are built node by node: their structure, their parameters and their updates.
#include "check.h"

__global__ void scale(int* value, int by) { *value = *value * by + 1; }
__global__ void negate(int* value, int) { *value = -*value; }
__device__ int symbol;

int main() {
  int *value, *result, by = 3;
  CHECK(cudaMalloc(&value, 8));
  CHECK(cudaMallocHost(&result, 4));
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));

  cudaGraph_t graph, clone, child, inner;
  cudaGraphNode_t fill, kernel, copy, host, empty, nested, found, bad;
  CHECK(cudaGraphCreate(&graph, 0));
  cudaMemsetParams fillParams = {value, 0, 5, 4, 1, 1};
  void* arguments[] = {&value, &by};
  cudaKernelNodeParams kernelParams = {reinterpret_cast<void*>(scale), 1, 1, 0, arguments, nullptr};
  cudaHostNodeParams hostParams = {[](void* data) { std::printf("result %d\n", *static_cast<int*>(data)); }, result};
  CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &fillParams));
  CHECK(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &kernelParams));
  CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, result, value, 4, cudaMemcpyDeviceToHost));
  CHECK(cudaGraphAddHostNode(&host, graph, &copy, 1, &hostParams));

  size_t nodes, roots, edges, dependents;
  cudaGraphNode_t list[6];
  cudaGraphNodeType type;
  CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  CHECK(cudaGraphNodeGetDependentNodes(kernel, nullptr, nullptr, &dependents));
  CHECK(cudaGraphGetNodes(graph, list, &(nodes = 6)));
  CHECK(cudaGraphNodeGetType(list[2], &type));
  std::printf("%zu nodes, %zu roots, %zu edges, %zu dependents, type %d, padded %d\n", nodes, roots, edges, dependents,
              type, list[5] == nullptr);
  cudaKernelNodeParams kernelRead;
  cudaMemcpy3DParms copyRead;
  CHECK(cudaGraphKernelNodeGetParams(kernel, &kernelRead));
  CHECK(cudaGraphMemcpyNodeGetParams(copy, &copyRead));
  std::printf("same function %d, argument %d, width %zu, kind %d\n", kernelRead.func == kernelParams.func,
              *static_cast<int*>(kernelRead.kernelParams[1]), copyRead.extent.width, copyRead.kind);

  cudaGraphExec_t exec, other;
  const auto run = [&](cudaGraphExec_t which) {
    CHECK(cudaGraphLaunch(which, stream));
    CHECK(cudaStreamSynchronize(stream));
  };
  CHECK(cudaGraphInstantiate(&exec, graph));
  run(exec);
  by = 10;
  CHECK(cudaGraphKernelNodeSetParams(kernel, &kernelParams));
  run(exec);
  CHECK(cudaGraphExecKernelNodeSetParams(exec, kernel, &kernelParams));
  run(exec);
  CHECK(cudaGraphNodeSetEnabled(exec, kernel, 0));
  run(exec);

  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&found, kernel, clone));
  kernelParams.func = reinterpret_cast<void*>(negate);
  CHECK(cudaGraphKernelNodeSetParams(found, &kernelParams));
  cudaGraphExecUpdateResultInfo info;
  TRY(cudaGraphExecUpdate(exec, clone, &info));
  run(exec);
  CHECK(cudaGraphNodeSetEnabled(exec, kernel, 1));
  run(exec);
  TRY(cudaGraphExecKernelNodeSetParams(exec, found, &kernelParams));
  CHECK(cudaGraphAddEmptyNode(&empty, clone, nullptr, 0));
  TRY(cudaGraphExecUpdate(exec, clone, &info));
  std::printf("result %d\n", info.result);
  CHECK(cudaGraphDestroyNode(empty));
  TRY(cudaGraphExecUpdate(exec, clone, &info));

  CHECK(cudaGraphCreate(&child, 0));
  CHECK(cudaGraphAddChildGraphNode(&nested, child, nullptr, 0, graph));
  CHECK(cudaGraphAddMemcpyNodeToSymbol(&found, child, &nested, 1, symbol, value, 4, 0, cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphChildGraphNodeGetGraph(nested, &inner));
  CHECK(cudaGraphGetNodes(inner, nullptr, &nodes));
  CHECK(cudaGraphInstantiate(&other, child));
  TRY(cudaGraphDestroy(inner));
  CHECK(cudaGraphDestroy(child));
  run(other);
  CHECK(cudaMemcpyFromSymbol(&by, symbol, 4));
  std::printf("%zu nodes inside, symbol %d\n", nodes, by);

  const cudaGraphNode_t twice[] = {fill, fill};
  TRY(cudaGraphAddEmptyNode(&bad, graph, twice, 2));
  TRY(cudaGraphAddEmptyNode(&bad, clone, &fill, 1));
  TRY(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
  TRY(cudaGraphAddDependencies(graph, &fill, &fill, nullptr, 1));
  TRY(cudaGraphRemoveDependencies(graph, &fill, &host, nullptr, 1));
  TRY(cudaGraphMemsetNodeGetParams(kernel, &fillParams));
  TRY(cudaGraphNodeSetEnabled(exec, host, 0));
  TRY(cudaGraphCreate(&child, 1));
  TRY(cudaGraphLaunch(nullptr, stream));
  TRY(cudaGraphAddMemcpyNode1D(&bad, graph, nullptr, 0, value, value + 1, 1 << 30, cudaMemcpyDeviceToDevice));
  kernelParams.blockDim = 2000;
  TRY(cudaGraphAddKernelNode(&bad, graph, nullptr, 0, &kernelParams));
  fillParams.elementSize = 3;
  TRY(cudaGraphAddMemsetNode(&bad, graph, nullptr, 0, &fillParams));
  TRY(cudaGraphAddDependencies(graph, &host, &fill, nullptr, 1));
  TRY(cudaGraphInstantiate(&other, graph));

  cudaUserObject_t object;
  static volatile bool destroyed = false;
  CHECK(cudaUserObjectCreate(&object, &by, [](void*) { destroyed = true; }, 1, cudaUserObjectNoDestructorSync));
  CHECK(cudaGraphRetainUserObject(clone, object, 1, cudaGraphUserObjectMove));
  CHECK(cudaGraphInstantiate(&other, clone));
  CHECK(cudaGraphDestroy(clone));
  std::printf("destroyed %d\n", destroyed);
  CHECK(cudaGraphExecDestroy(other));
  while (!destroyed) {
  }
}
