// A prefix sum in one pass. Each block draws a tile, and waits for the total of all tiles before it. A state is that
// total times two, plus one.
extern "C" __global__ void scan(const unsigned* in, unsigned* next, volatile unsigned* states, unsigned* out) {
  __shared__ unsigned tile, carry, totals[8];
  if (threadIdx.x == 0) tile = atomicAdd(next, 1u);
  __syncthreads();
  const unsigned at = tile * 256 + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned sum = in[at];
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const unsigned below = __shfl_up_sync(~0u, sum, distance);
    sum += lane >= distance ? below : 0;
  }
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  for (unsigned earlier = 0; earlier < warp; ++earlier) sum += totals[earlier];
  if (threadIdx.x == 255) {
    unsigned state = tile == 0;
    while (state == 0) state = states[tile - 1];
    carry = state / 2;
    states[tile] = state + 2 * sum;
  }
  __syncthreads();
  out[at] = carry + sum;
}
