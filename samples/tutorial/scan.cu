// Running totals of up to 64 numbers. One warp is fine, but two warps race.
// ptxi: --block 64 --arg in=u32[64]:1 --arg out=u32[64]

__global__ void scan(const unsigned* in, unsigned* out) {
  __shared__ unsigned totals[2];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;

  // Each warp sums its own 32 numbers.
  unsigned sum = in[threadIdx.x];
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const unsigned below = __shfl_up_sync(0xffffffff, sum, distance);
    if (lane >= distance)
      sum += below;
  }

  // The second warp adds the total of the first.
  if (lane == 31)
    totals[warp] = sum;
  if (warp > 0)
    sum += totals[warp - 1];
  out[threadIdx.x] = sum;
}
