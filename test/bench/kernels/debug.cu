// The spread of each window of 32 words. This one is compiled with -G, which keeps every call and the struct.
struct Range { unsigned least, most; };

__device__ unsigned wrapped(unsigned index, unsigned n) { return index < n ? index : index - n; }

__device__ void include(struct Range* range, unsigned value) {
  if (value < range->least) range->least = value;
  if (value > range->most) range->most = value;
}

extern "C" __global__ void debug(unsigned n, const unsigned* in, unsigned* out) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  struct Range range = {~0u, 0};
  for (unsigned i = 0; i < 32; ++i) include(&range, in[wrapped(thread + i, n)]);
  out[thread] = range.most - range.least;
}
