// What a program can ask and set about streams, kernels and pointers, and the calls' odd corners.
// nvcc: -arch=sm_90 -lcuda
#include "check.h"

#include <cuda.h>

__global__ void plain(char, double, int*) {}
__global__ void __cluster_dims__(2) paired() {}
__global__ void clusterWidth(int* out) { asm("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(out[blockIdx.x])); }
__global__ void allocates() { free(malloc(4)); }

int main() {
  cudaStream_t stream, copy;
  int priority, *values;
  CHECK(cudaMalloc(&values, 1024));
  CHECK(cudaStreamCreateWithPriority(&stream, 0, -100));
  CHECK(cudaStreamCreateWithPriority(&copy, 0, 100));
  CHECK(cudaStreamGetPriority(stream, &priority));
  cudaStreamAttrValue value = {};
  value.accessPolicyWindow = {values, 1024, 0.5F, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  TRY(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  TRY(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  CHECK(cudaStreamCopyAttributes(copy, stream));
  CHECK(cudaStreamGetAttribute(copy, cudaStreamAttributeAccessPolicyWindow, &(value = {})));
  std::printf("priority %d, window %zu\n", priority, value.accessPolicyWindow.num_bytes);
  CHECK(cudaStreamGetAttribute(stream, cudaStreamAttributePriority, &value));
  std::printf("priority %d\n", value.priority);
  CHECK(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  std::printf("policy %d\n", value.syncPolicy);
  TRY(cudaCtxResetPersistingL2Cache());
  TRY(cudaStreamDestroy(nullptr));
  TRY(cudaStreamCreateWithFlags(&copy, 2));
  TRY(cudaStreamWaitEvent(stream, nullptr));
  TRY(cudaLaunchHostFunc(stream, nullptr, nullptr));
  TRY(cudaDeviceEnablePeerAccess(0, 0));
  TRY(cudaDeviceDisablePeerAccess(0));
  TRY(cudaSetDeviceFlags(3));
  TRY(cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(9)));
  TRY(cudaHostRegister(&priority, 4, 0x100));

  size_t offset, size;
  CHECK(cudaFuncGetParamInfo(reinterpret_cast<void*>(plain), 1, &offset, &size));
  std::printf("parameter at %zu of %zu\n", offset, size);
  TRY(cudaFuncGetParamInfo(reinterpret_cast<void*>(plain), 3, &offset, &size));
  for (const int blocks : {1, 5, 8}) {
    CHECK(cudaOccupancyAvailableDynamicSMemPerBlock(&size, plain, blocks, 128));
    std::printf("%d blocks may have %zu\n", blocks, size);
  }

  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {4, 1, 1};
  cudaLaunchConfig_t config = {64, 128};
  int answer;
  CHECK(cudaOccupancyMaxPotentialClusterSize(&answer, plain, &config));
  std::printf("largest cluster %d\n", answer);
  CHECK(cudaOccupancyMaxPotentialClusterSize(&answer, paired, &config));
  std::printf("largest cluster %d\n", answer);
  CHECK(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  CHECK(cudaOccupancyMaxPotentialClusterSize(&answer, plain, &config));
  std::printf("largest cluster %d\n", answer);
  TRY(cudaOccupancyMaxActiveClusters(&answer, plain, &config));
  TRY(cudaOccupancyMaxActiveClusters(&answer, paired, &config));
  config.attrs = &cluster;
  config.numAttrs = 1;
  TRY(cudaOccupancyMaxActiveClusters(&answer, paired, &config));
  TRY(cudaOccupancyMaxActiveClusters(&answer, plain, &config));
  std::printf("some fit: %d\n", answer > 0);
  TRY(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
  CHECK(cudaFuncSetAttribute(clusterWidth, cudaFuncAttributeRequiredClusterWidth, 4));
  CHECK(cudaFuncSetAttribute(clusterWidth, cudaFuncAttributeRequiredClusterHeight, 1));
  CHECK(cudaFuncSetAttribute(clusterWidth, cudaFuncAttributeRequiredClusterDepth, 1));
  clusterWidth<<<4, 1>>>(values);
  std::printf("%s, width %d\n", cudaGetErrorName(cudaGetLastError()), fetch(values));

  TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  allocates<<<1, 1>>>();
  TRY(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  TRY(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 32 << 20));

  CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                 CU_POINTER_ATTRIBUTE_MAPPED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS};
  for (const void* pointer : {static_cast<void*>(values + 1), static_cast<void*>(&answer)}) {
    int type = 7, mapped = 0, device = 7, access = 7, synchronous = 0;
    void* answers[] = {&type, &(size = 7), &mapped, &device, &access, &synchronous};
    const CUresult code = cuPointerGetAttributes(6, which, answers, reinterpret_cast<CUdeviceptr>(pointer));
    std::printf("%d: %d %zu %d %d %d %d\n", code, type, size, mapped, device, access, synchronous);
  }

  cudaIpcMemHandle_t handle;
  void* opened;
  TRY(cudaIpcGetMemHandle(&handle, &answer));
  TRY(cudaIpcGetMemHandle(&handle, values));
  TRY(cudaIpcOpenMemHandle(&opened, handle, cudaIpcMemLazyEnablePeerAccess));
}
