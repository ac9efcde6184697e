// Recursion needs the stack that the program has asked for.
// ptxi finds: out-of-bounds
#include "check.h"

__device__ __noinline__ int descend(int depth, volatile int* above) {
  volatile int own[16];
  for (int i = 0; i < 16; ++i)
    own[i] = above[i] + 1;
  return depth == 0 ? own[3] : descend(depth - 1, own) + own[depth % 16] % 2;
}

__global__ void recurse(int depth, int* out) {
  volatile int zeros[16] = {};
  *out = descend(depth, zeros);
}

int main() {
  int* out;
  CHECK(cudaMalloc(&out, 4));
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10));
  recurse<<<1, 1>>>(50, out);
  std::printf("%d\n", fetch(out));
  recurse<<<1, 1>>>(900, out);
  SHOW(cudaDeviceSynchronize());
}
