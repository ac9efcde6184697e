// A whole CUDA program, which needs nvcc but no GPU. ptxi builds and runs it:
//
//     ptxi run samples/program.cu
//
// Or build it yourself, and put ptxi in front:
//
//     nvcc -lineinfo samples/program.cu -o program
//     ptxi exec -- ./program
//
// With -DNO_BOUND the spare threads write past the end, which a GPU would not notice.

#include <cstdio>

__global__ void squares(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifndef NO_BOUND
  if (i >= n)
    return;
#endif
  out[i] = i * i;
}

int main() {
  constexpr int n = 100;
  int* out = nullptr;
  int last = 0;
  cudaMalloc(&out, n * sizeof(int));
  squares<<<2, 64>>>(out, n);
  cudaMemcpy(&last, out + n - 1, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(out);
  std::printf("%d squared is %d\n", n - 1, last);
  return last == (n - 1) * (n - 1) ? 0 : 1;
}
