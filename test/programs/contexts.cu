// The lives of contexts, and what goes with them.
// nvcc: -lcuda
#include "check.h"

#include <cuda.h>
#include <cudaProfiler.h>

void showPrimary() {
  unsigned flags;
  int active;
  CUcontext current;
  CHECK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  CHECK(cuCtxGetCurrent(&current));
  std::printf("active %d, flags %u, a context is current %d\n", active, flags, current != nullptr);
}

int main() {
  int count;
  CUcontext primary, own, current;
  CUdeviceptr memory, base;
  CUstream stream;
  size_t size;
  unsigned flags;
  NUMBER(cuDeviceGetCount(&count));
  CHECK(cudaGetDeviceCount(&count));
  CHECK(cudaGetDevice(&count));
  showPrimary();
  NUMBER(cuMemAlloc(&memory, 4));
  NUMBER(cuCtxPopCurrent(&current));
  NUMBER(cuDevicePrimaryCtxRelease(0));
  NUMBER(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
  NUMBER(cuDevicePrimaryCtxSetFlags(0, 3));
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuCtxSetCurrent(primary));
  showPrimary();
  CHECK(cuMemAlloc(&memory, 4));
  NUMBER(cuCtxDestroy(primary));
  CHECK(cuDevicePrimaryCtxRelease(0));
  showPrimary();
  NUMBER(cuMemsetD8(memory, 0, 4));
  CHECK(cuDevicePrimaryCtxRetain(&current, 0));
  std::printf("the same handle: %d\n", current == primary);
  NUMBER(cuMemGetAddressRange(&base, &size, memory));
  CHECK(cuDevicePrimaryCtxReset(0));
  showPrimary();
  NUMBER(cuMemAlloc(&memory, 4));
  TRY(cudaFree(nullptr));
  showPrimary();

  NUMBER(cuCtxCreate(&own, nullptr, 0x1000, 0));
  CHECK(cuCtxCreate(&own, nullptr, CU_CTX_SCHED_YIELD, 0));
  CHECK(cuCtxGetFlags(&flags));
  CHECK(cuMemAlloc(&memory, 4));
  CHECK(cuStreamCreate(&stream, 0));
  CHECK(cuStreamGetCtx(stream, &current));
  std::printf("flags %u, the stream's context %d\n", flags, current == own);
  CHECK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2001));
  CHECK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  std::printf("stack %zu\n", size);
  NUMBER(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1 << 20));
  NUMBER(cuCtxSetLimit(static_cast<CUlimit>(99), 1));
  NUMBER(cuProfilerStart());
  CHECK(cuCtxDestroy(own));
  CHECK(cuCtxGetCurrent(&current));
  CHECK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  std::printf("back to the primary %d, stack %zu\n", current == primary, size);
  NUMBER(cuMemGetAddressRange(&base, &size, memory));

  int* pooled;
  CHECK(cudaMallocAsync(&pooled, 4, nullptr));
  CHECK(cudaMemset(pooled, 1, 4));
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaDeviceReset());
  showPrimary();
  CHECK(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
  std::printf("heap %zu, pooled memory holds %x\n", size, fetch(pooled));
  CHECK(cudaGetDeviceFlags(&flags));
  std::printf("flags %u\n", flags);

  void* function;
  CUdriverProcAddressQueryResult found;
  NUMBER(cuGetProcAddress("cuMemAlloc", &function, 99000, 0, &found));
  for (const char* name : {"cuLaunchKernelEx", "cuNothing", "cuMemAlloc_v2", "cudaMalloc", "cuGraphLaunch"}) {
    const CUresult code = cuGetProcAddress(name, &function, 11000, 0, &found);
    std::printf("%s: %d, null %d, status %d\n", name, code, function == nullptr, found);
  }
}
