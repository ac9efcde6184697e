// Memory pools, and advice on managed memory.
#include "check.h"

#include <cstdint>

std::uint64_t attributeOf(cudaMemPool_t pool, cudaMemPoolAttr which) {
  std::uint64_t value = 0;
  CHECK(cudaMemPoolGetAttribute(pool, which, &value));
  return value;
}

void showUse(cudaMemPool_t pool) {
  CHECK(cudaDeviceSynchronize());
  std::printf("used %lu, at most %lu; reserved %lu, at most %lu\n", attributeOf(pool, cudaMemPoolAttrUsedMemCurrent),
              attributeOf(pool, cudaMemPoolAttrUsedMemHigh), attributeOf(pool, cudaMemPoolAttrReservedMemCurrent),
              attributeOf(pool, cudaMemPoolAttrReservedMemHigh));
}

int main() {
  cudaMemPool_t pool, standard, current;
  cudaMemPoolProps properties = {};
  TRY(cudaMemPoolCreate(&pool, &properties));
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  properties.maxSize = 64 << 20;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  CHECK(cudaDeviceGetDefaultMemPool(&standard, 0));
  std::printf("follows events: %lu\n", attributeOf(pool, cudaMemPoolReuseFollowEventDependencies));

  void *a, *b;
  CHECK(cudaMallocFromPoolAsync(&a, 1000, pool, nullptr));
  CHECK(cudaDeviceSetMemPool(0, pool));
  CHECK(cudaMallocAsync(&b, 1 << 20, nullptr));
  showUse(pool);
  CHECK(cudaFreeAsync(a, nullptr));
  CHECK(cudaFreeAsync(b, nullptr));
  showUse(pool);
  std::uint64_t value = UINT64_MAX;
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value));
  TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &(value = 0)));
  TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value));
  CHECK(cudaMallocAsync(&a, 4096, nullptr));
  CHECK(cudaFreeAsync(a, nullptr));
  showUse(pool);
  CHECK(cudaMemPoolTrimTo(pool, 0));
  showUse(pool);
  TRY(cudaMallocAsync(&a, 1 << 30, nullptr));
  TRY(cudaMallocAsync(&a, 0, nullptr));
  TRY(cudaFreeAsync(nullptr, nullptr));
  CHECK(cudaMalloc(&a, 4));
  TRY(cudaFreeAsync(a, nullptr));
  CHECK(cudaMallocHost(&a, 4));
  TRY(cudaFreeAsync(a, nullptr));
  cudaMemAccessFlags access;
  CHECK(cudaMemPoolGetAccess(&access, pool, &properties.location));
  TRY(cudaMemPoolDestroy(standard));
  TRY(cudaMemPoolDestroy(pool));
  CHECK(cudaDeviceGetMemPool(&current, 0));
  std::printf("access %d, back to the default %d\n", access, current == standard);

  unsigned flags;
  CHECK(cudaHostGetFlags(&flags, a));
  std::printf("flags %u\n", flags);
  CHECK(cudaHostAlloc(&a, 4, cudaHostAllocPortable | cudaHostAllocWriteCombined));
  CHECK(cudaHostGetFlags(&flags, a));
  std::printf("flags %u\n", flags);
  CHECK(cudaMallocManaged(&a, 4096));
  TRY(cudaMemAdvise(a, 4096, static_cast<cudaMemoryAdvise>(9), properties.location));
  TRY(cudaMemAdvise(&value, 8, cudaMemAdviseSetReadMostly, properties.location));
  const auto showRange = [&] {
    for (const auto which : {cudaMemRangeAttributeReadMostly, cudaMemRangeAttributePreferredLocation,
                             cudaMemRangeAttributeAccessedBy, cudaMemRangeAttributeLastPrefetchLocation}) {
      int answer;
      CHECK(cudaMemRangeGetAttribute(&answer, 4, which, a, 4096));
      std::printf("%d%c", answer, which == cudaMemRangeAttributeLastPrefetchLocation ? '\n' : ' ');
    }
  };
  showRange();
  for (const auto advice : {cudaMemAdviseSetReadMostly, cudaMemAdviseSetPreferredLocation, cudaMemAdviseSetAccessedBy})
    CHECK(cudaMemAdvise(a, 4096, advice, properties.location));
  CHECK(cudaMemPrefetchAsync(a, 4096, {cudaMemLocationTypeHost, 0}, 0));
  CHECK(cudaDeviceSynchronize());
  showRange();
}
