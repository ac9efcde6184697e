// Settings that tutorials make for speed, and the default memory pool.
#include "check.h"

#include <cstdint>

__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  int number = -1;
  cudaDeviceProp wanted = {};
  CHECK(cudaChooseDevice(&number, &wanted));
  CHECK(cudaSetDevice(number));

  cudaFuncCache cache;
  size_t granularity;
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  SHOW(cudaDeviceGetCacheConfig(&cache));
  SHOW(cudaFuncSetCacheConfig(count, cudaFuncCachePreferL1));
  SHOW(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32));
  SHOW(cudaDeviceGetLimit(&granularity, cudaLimitMaxL2FetchGranularity));
  SHOW(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
  std::printf("cache %d, granularity %zu\n", cache, granularity);

  cudaMemPool_t pool;
  std::uint64_t threshold = 1 << 30, readBack = 0;
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &readBack));
  std::printf("the threshold is kept: %d\n", readBack == threshold);

  int *pooled, *plain, last = 0;
  void* mapped;
  CHECK(cudaMallocAsync(&pooled, 32 * sizeof(int), pool, nullptr));
  CHECK(cudaMalloc(&plain, 32 * sizeof(int)));
  count<<<1, 32>>>(pooled);
  SHOW(cudaMemcpyPeer(plain, 0, pooled, 0, 32 * sizeof(int)));
  SHOW(cudaMemcpyPeer(plain, 0, pooled, 99, sizeof(int)));
  CHECK(cudaMemcpy(&last, plain + 31, sizeof(int), cudaMemcpyDeviceToHost));
  std::printf("the last is %d\n", last);
  CHECK(cudaFreeAsync(pooled, nullptr));
  SHOW(cudaMemPoolTrimTo(pool, 0));

  cudaEvent_t event;
  SHOW(cudaEventCreateWithFlags(&event, 64));
  SHOW(cudaHostGetDevicePointer(&mapped, plain, 0));
  SHOW(cudaMemset2D(plain, 4, 0, 8, 2));
}
