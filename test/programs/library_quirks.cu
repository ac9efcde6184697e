// Algorithms whose kernels break PTX's rules harmlessly: a segmented sort, and compaction in place.
// nvcc: -arch=compute_90
// ptxi excuses: undefined-value unordered-accesses
#include "check.h"

#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/execution_policy.h>
#include <thrust/remove.h>
#include <thrust/unique.h>

int main() {
  constexpr int kCount = 30000;
  int *in, *out, *ends;
  for (int** array : {&in, &out, &ends})
    CHECK(cudaMallocManaged(array, kCount * sizeof(int)));
  for (int i = 0; i < kCount; ++i)
    in[i] = i / 2 * 37 % 100;
  ends[0] = 0, ends[1] = 10, ends[2] = 100;

  void* scratch = nullptr;
  size_t bytes = 0;
  CHECK(cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, in, out, 100, 2, ends, ends + 1));
  CHECK(cudaMalloc(&scratch, bytes));
  CHECK(cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, in, out, 100, 2, ends, ends + 1));
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < 14; ++i)
    std::printf("%d%c", out[i], i == 13 ? '\n' : ' ');

  int* end = thrust::unique(thrust::device, in, in + kCount);
  end = thrust::remove(thrust::device, in, end, 37);
  std::printf("%td are left, and the last is %d\n", end - in, end[-1]);
}
