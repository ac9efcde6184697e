// Running totals of up to 64 numbers. One warp is fine, but two warps race.
// ptxi: --block 64 --arg in=u32[64]:1 --arg out=u32[64]

__global__ void scan(const unsigned* in, unsigned* out) {
  __shared__ unsigned carry;
  const unsigned thread = threadIdx.x;

  // Each warp sums its own 32 numbers.
  unsigned sum = in[thread];
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const unsigned below = __shfl_up_sync(0xffffffff, sum, distance);
    if (thread % 32 >= distance)
      sum += below;
  }

  // The first warp hands its total to the second.
  if (thread == 31)
    carry = sum;
  if (thread >= 32)
    sum += carry;
  out[thread] = sum;
}
