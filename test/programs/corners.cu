// Calls that are wrong, or nearly so, and what CUDA says to each.
// nvcc: -arch=sm_90 -lcuda
#include "check.h"

#include <cuda.h>

__global__ void nothing() {}
__global__ void takes(int*) {}
__device__ int symbol[4];

int main() {
  int *device, *pinned, *managed, host[64] = {}, number;
  void* pointer;
  size_t size;
  CHECK(cudaMalloc(&device, 256));
  CHECK(cudaMallocHost(&pinned, 256));
  CHECK(cudaMallocManaged(&managed, 256));
  CHECK(cudaMemset(device, 0, 256));

  TRY(cudaMalloc(static_cast<void**>(nullptr), 4));
  TRY(cudaMallocHost(&pointer, 0));
  TRY(cudaMallocHost(&pointer, size_t(1) << 50));
  TRY(cudaMallocPitch(&pointer, &size, 0, 0));
  TRY(cudaFree(pinned));
  TRY(cudaFreeHost(device));
  TRY(cudaFreeHost(nullptr));
  TRY(cudaHostUnregister(host));
  TRY(cudaHostUnregister(pinned));
  TRY(cudaHostRegister(pinned, 4, 0));
  TRY(cudaHostRegister(device, 4, 0));
  TRY(cudaHostRegister(host, 0, 0));
  TRY(cudaHostGetDevicePointer(&pointer, pinned, 1));
  TRY(cudaHostGetDevicePointer(&pointer, managed, 0));
  TRY(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
  TRY(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
  TRY(cudaMemcpy(pinned, host, 4, cudaMemcpyHostToDevice));
  TRY(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToDevice));
  TRY(cudaMemcpyToSymbol(symbol, host, 20));
  TRY(cudaMemcpyToSymbol(symbol, host, 4, 16));
  TRY(cudaMemcpyToSymbol(symbol, host, 4, 0, cudaMemcpyDeviceToHost));
  TRY(cudaMemcpyToSymbol(host, host, 4));
  TRY(cudaGetSymbolAddress(&pointer, host));
  TRY(cudaMemset(nullptr, 0, 0));
  TRY(cudaMemset(nullptr, 0, 4));
  TRY(cudaMemset(device, 0, 1 << 24));
  TRY(cudaMemset(pinned, 0, 4));
  TRY(cudaMemPrefetchAsync(device, 4, {cudaMemLocationTypeDevice, 0}, 0));
  TRY(cudaMemPrefetchAsync(managed, 0, {cudaMemLocationTypeDevice, 0}, 0));
  TRY(cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice, 0}, 1));
  TRY(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachSingle));
  TRY(cudaStreamAttachMemAsync(nullptr, managed, 0, 9));

  cudaEvent_t event;
  float milliseconds;
  CHECK(cudaEventCreate(&event));
  TRY(cudaEventQuery(event));
  TRY(cudaEventSynchronize(event));
  TRY(cudaStreamWaitEvent(nullptr, event, 7));
  TRY(cudaEventRecordWithFlags(event, nullptr, cudaEventRecordExternal));
  TRY(cudaEventRecord(nullptr));
  TRY(cudaEventDestroy(nullptr));
  TRY(cudaEventElapsedTime(nullptr, event, event));
  TRY(cudaEventElapsedTime(&milliseconds, event, nullptr));
  TRY(cudaStreamDestroy(cudaStreamPerThread));
  TRY(cudaStreamAddCallback(nullptr, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 1));

  cudaFuncAttributes attributes;
  TRY(cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr));
  TRY(cudaLaunchKernel(static_cast<const void*>(host), 1, 1, nullptr));
  TRY(cudaLaunchKernel(takes, 1, 1, nullptr));
  TRY(cudaLaunchKernel(nothing, dim3(1, 70000), 1, nullptr));
  TRY(cudaLaunchCooperativeKernel(nothing, 1 << 20, 1024, nullptr));
  TRY(cudaFuncGetAttributes(&attributes, static_cast<const void*>(host)));
  TRY(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  TRY(cudaFuncSetAttribute(nothing, static_cast<cudaFuncAttribute>(1), 0));
  TRY(cudaFuncSetCacheConfig(nothing, static_cast<cudaFuncCache>(9)));
  TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, nothing, 0, 0));
  TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, nothing, 2048, 0));
  TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, nothing, 32, 0, 9));
  TRY(cudaDeviceGetAttribute(&number, static_cast<cudaDeviceAttr>(9999), 0));
  TRY(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, -1));
  TRY(cudaDeviceCanAccessPeer(&number, 0, 0));
  TRY(cudaDeviceGetLimit(&size, static_cast<cudaLimit>(99)));
  TRY(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 4096));
  for (const cudaLimit limit : {cudaLimitStackSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimePendingLaunchCount}) {
    CHECK(cudaDeviceGetLimit(&size, limit));
    std::printf("limit %d is %zu\n", limit, size);
  }
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1000));
  CHECK(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
  std::printf("a small heap is %zu\n", size);

  CUdeviceptr address;
  CUmodule module;
  CUfunction function;
  NUMBER(cuInit(1));
  NUMBER(cuMemAllocManaged(&address, 0, CU_MEM_ATTACH_GLOBAL));
  NUMBER(cuMemFree(0));
  NUMBER(cuMemsetD32(reinterpret_cast<CUdeviceptr>(device) + 2, 0, 1));
  NUMBER(cuMemcpyHtoD(0, host, 4));
  NUMBER(cuModuleLoad(&module, "absent.ptx"));
  NUMBER(cuModuleLoadData(&module, "no code"));
  NUMBER(cuModuleGetFunction(&function, nullptr, "k"));
  NUMBER(cuModuleUnload(nullptr));
  NUMBER(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  NUMBER(cuCtxPushCurrent(nullptr));
  NUMBER(cuCtxDestroy(nullptr));
  NUMBER(cuDeviceGet(&number, 1));
  NUMBER(cuStreamDestroy(nullptr));
}
