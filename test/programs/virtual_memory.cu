// Reserving addresses and mapping memory to them.
// nvcc: -lcuda
#include "check.h"

#include <cuda.h>

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }

int main() {
  CHECK(cudaFree(nullptr));
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page;
  CHECK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  std::printf("granularity %zu\n", page);

  CUdeviceptr base, other;
  CUmemGenericAllocationHandle first, second, retained;
  NUMBER(cuMemCreate(&first, 4096, &properties, 0));
  NUMBER(cuMemAddressReserve(&base, 100, 0, 0, 0));
  CHECK(cuMemAddressReserve(&base, 4 * page, 0, 0, 0));
  CHECK(cuMemCreate(&first, page, &properties, 0));
  CHECK(cuMemCreate(&second, page, &properties, 0));
  CHECK(cuMemMap(base, page, 0, first, 0));
  NUMBER(cuMemMap(base, page, 0, second, 0));
  NUMBER(cuMemMap(base + page, 2 * page, 0, second, 0));
  NUMBER(cuMemMap(base + page + 4096, page, 0, second, 0));
  NUMBER(cuMemSetAccess(base, 2 * page, &access, 1));
  CHECK(cuMemMap(base + page, page, 0, second, 0));
  CHECK(cuMemMap(base + 3 * page, page, 0, second, 0));
  unsigned long long flags;
  CHECK(cuMemGetAccess(&flags, &properties.location, base));
  std::printf("access %llu\n", flags);
  CHECK(cuMemSetAccess(base, 2 * page, &access, 1));
  CHECK(cuMemSetAccess(base + 3 * page, page, &access, 1));
  CHECK(cuMemRetainAllocationHandle(&retained, reinterpret_cast<void*>(base + page + 8)));
  std::printf("the same handle: %d\n", retained == second);
  for (const CUmemGenericAllocationHandle handle : {first, second, retained})
    CHECK(cuMemRelease(handle));

  // The kernel and the copy both cross from one mapping to the next.
  int* const seam = reinterpret_cast<int*>(base + page);
  int host[4];
  number<<<1, 32>>>(seam - 16);
  CHECK(cudaMemcpy(host, seam - 2, sizeof(host), cudaMemcpyDeviceToHost));
  std::printf("%d to %d; through the alias %d\n", host[0], host[3], fetch(reinterpret_cast<int*>(base + 3 * page) + 1));

  NUMBER(cuMemFree(base));
  NUMBER(cuMemAddressFree(base, 4 * page));
  NUMBER(cuMemUnmap(base, page / 2));
  NUMBER(cuMemUnmap(base, page));
  std::printf("still there: %d\n", fetch(seam));
  NUMBER(cuMemUnmap(base + page, page));
  NUMBER(cuMemUnmap(base + 3 * page, page));
  NUMBER(cuMemAddressFree(base, page));
  NUMBER(cuMemAddressFree(base, 4 * page));
  CHECK(cuMemAddressReserve(&other, page, 64 * page, 0, 0));
  std::printf("aligned: %d\n", other % (64 * page) == 0);
}
