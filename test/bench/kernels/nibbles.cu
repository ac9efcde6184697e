// A matrix of 4-bit weights times a vector of bytes, one warp a row. A word of weights goes with two of the vector.
extern "C" __global__ void nibbles(unsigned words, const unsigned* weights, const int* vector, int* out) {
  const unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  int sum = 0;
  for (unsigned i = threadIdx.x % 32; i < words; i += 32) {
    const unsigned packed = weights[row * words + i];
    sum = __dp4a((int)__vsub4(packed & 0x0f0f0f0f, 0x08080808), vector[2 * i], sum);
    sum = __dp4a((int)__vsub4(packed >> 4 & 0x0f0f0f0f, 0x08080808), vector[2 * i + 1], sum);
  }
  for (unsigned distance = 1; distance < 32; distance *= 2) sum += __shfl_up_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 31) out[row] = sum;
}
