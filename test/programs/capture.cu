// Capturing streams, and what may not be done meanwhile.
#include "check.h"

__global__ void increment(int* value) { ++*value; }

cudaStream_t first, second;
cudaGraph_t graph;

void begin(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) { CHECK(cudaStreamBeginCapture(first, mode)); }

void end() {
  cudaStreamCaptureStatus status;
  CHECK(cudaStreamIsCapturing(first, &status));
  const cudaError_t code = cudaStreamEndCapture(first, &graph);
  size_t nodes = 0, edges = 0;
  if (code == cudaSuccess) {
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  }
  std::printf("  status %d, %s, %zu nodes, %zu edges\n", status, cudaGetErrorName(code), nodes, edges);
  cudaGetLastError();
}

int main() {
  int *values, *other, host = 0;
  cudaEvent_t fork, join, outside;
  CHECK(cudaMalloc(&values, 8));
  CHECK(cudaMemset(values, 0, 8));
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  for (cudaEvent_t* event : {&fork, &join, &outside})
    CHECK(cudaEventCreate(event));
  CHECK(cudaEventRecord(outside, second));

  begin();
  increment<<<1, 1, 0, first>>>(values);
  CHECK(cudaEventRecord(fork, first));
  CHECK(cudaStreamWaitEvent(second, fork));
  increment<<<1, 1, 0, first>>>(values);
  increment<<<1, 1, 0, second>>>(values + 1);
  CHECK(cudaEventRecord(join, second));
  CHECK(cudaStreamWaitEvent(first, join));
  cudaStreamCaptureStatus status;
  size_t dependencies;
  const cudaGraphNode_t* frontier;
  CHECK(cudaStreamGetCaptureInfo(first, &status, nullptr, nullptr, &frontier, nullptr, &dependencies));
  std::printf("%zu dependencies\n", dependencies);
  CHECK(cudaMemcpyAsync(&host, values, 4, cudaMemcpyDeviceToHost, first));
  CHECK(cudaEventRecordWithFlags(outside, first, cudaEventRecordExternal));
  end();
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph));
  for (int i = 0; i < 3; ++i)
    CHECK(cudaGraphLaunch(exec, second));
  CHECK(cudaEventSynchronize(outside));
  std::printf("%d and %d\n", host, fetch(values + 1));
  TRY(cudaEventQuery(fork));
  TRY(cudaStreamWaitEvent(second, fork));

  TRY(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  TRY(cudaStreamEndCapture(first, &graph));
  begin(), TRY(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal)), end();
  begin(), TRY(cudaStreamSynchronize(first)), TRY(cudaMemsetAsync(values, 0, 4, first)), end();
  begin(), TRY(cudaStreamQuery(first)), end();
  begin(), TRY(cudaDeviceSynchronize()), end();
  begin(), TRY(cudaMalloc(&other, 4)), end();
  begin(cudaStreamCaptureModeRelaxed), TRY(cudaMalloc(&other, 4)), end();
  begin(), TRY(cudaFree(other)), end();
  begin(), TRY(cudaStreamSynchronize(second)), end();
  begin(), TRY(cudaEventQuery(outside)), end();
  begin(), TRY(cudaMemcpy(&host, values, 4, cudaMemcpyDeviceToHost)), end();
  begin(), TRY(cudaMemsetAsync(values, 0, 4, cudaStreamLegacy)), end();
  begin(), TRY(cudaStreamIsCapturing(cudaStreamLegacy, &status)), end();
  begin(), TRY(cudaMemsetAsync(values, 0, 4, second)), end();
  begin(), TRY(cudaStreamWaitEvent(first, outside)), end();
  begin(), TRY(cudaStreamWaitEvent(first, outside, cudaEventWaitExternal)), end();
  begin(), TRY(cudaGraphLaunch(exec, first)), end();
  begin(), cudaEventRecord(fork, first), TRY(cudaEventSynchronize(fork)), end();
  begin(), cudaEventRecord(fork, first), TRY(cudaStreamWaitEvent(second, fork)), end();
  begin(), cudaEventRecord(fork, first), cudaStreamWaitEvent(second, fork);
  TRY(cudaMemsetAsync(values, 0, 4, second)), end();
  begin(), cudaEventRecord(fork, first), cudaStreamWaitEvent(second, fork);
  TRY(cudaStreamEndCapture(second, &graph)), end();
  TRY(cudaDeviceSynchronize());
}
