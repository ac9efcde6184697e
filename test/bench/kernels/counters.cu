// Each thread counts the nibbles of its words in bytes of shared memory, beside those of its neighbours.
extern "C" __global__ void counters(const unsigned* words, unsigned* bins) {
  __shared__ unsigned char counts[16][128];
  for (unsigned bin = 0; bin < 16; ++bin) counts[bin][threadIdx.x] = 0;
  for (unsigned round = 0; round < 16; ++round) {
    const unsigned word = words[(blockIdx.x * 16 + round) * 128 + threadIdx.x];
    for (unsigned shift = 0; shift < 32; shift += 4) ++counts[word >> shift & 15][threadIdx.x];
  }
  __syncthreads();
  unsigned total = 0;
  for (unsigned i = 0; i < 16; ++i) total += counts[threadIdx.x / 8][threadIdx.x % 8 * 16 + i];
  atomicAdd(&bins[threadIdx.x / 8], total);
}
