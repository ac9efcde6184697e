// What still works once a kernel has faulted.
// ptxi finds: trap
#include "check.h"

__global__ void fail() { __trap(); }

int main() {
  int number, *memory;
  size_t free, total;
  cudaStream_t stream;
  cudaEvent_t event;
  cudaDeviceProp properties;
  cudaPointerAttributes attributes;
  CHECK(cudaMalloc(&memory, 4));
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&event));
  fail<<<1, 1, 0, stream>>>();
  TRY(cudaStreamSynchronize(stream));
  TRY(cudaGetDevice(&number));
  TRY(cudaSetDevice(0));
  TRY(cudaGetDeviceProperties(&properties, 0));
  TRY(cudaMemGetInfo(&free, &total));
  TRY(cudaPointerGetAttributes(&attributes, memory));
  TRY(cudaStreamQuery(stream));
  TRY(cudaEventQuery(event));
  TRY(cudaEventRecord(event));
  TRY(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  TRY(cudaEventDestroy(event));
  TRY(cudaStreamDestroy(stream));
  TRY(cudaFree(memory));
  TRY(cudaDeviceReset());
}
