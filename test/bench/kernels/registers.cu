// A product in tiles of 64 x 64, of which each thread keeps 4 x 4 sums in its registers.
extern "C" __global__ void registers(unsigned n, const float* a, const float* b, float* c) {
  __shared__ float4 fromA[16][16], fromB[16][16];
  const unsigned x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64 + y * 4, left = blockIdx.x * 64 + x * 4;
  float sums[4][4] = {{0}};
  for (unsigned depth = 0; depth < n; depth += 16) {
    const unsigned inA = top * n + depth + x, inB = (depth + y) * n + left;
    fromA[x][y] = make_float4(a[inA], a[inA + n], a[inA + 2 * n], a[inA + 3 * n]);
    fromB[y][x] = make_float4(b[inB], b[inB + 1], b[inB + 2], b[inB + 3]);
    __syncthreads();
    for (unsigned k = 0; k < 16; ++k) {
      const float4 p = fromA[k][y], q = fromB[k][x];
      const float column[4] = {p.x, p.y, p.z, p.w}, row[4] = {q.x, q.y, q.z, q.w};
      for (unsigned i = 0; i < 16; ++i) sums[i / 4][i % 4] = fmaf(column[i / 4], row[i % 4], sums[i / 4][i % 4]);
    }
    __syncthreads();
  }
  for (unsigned i = 0; i < 16; ++i) c[(top + i / 4) * n + left + i % 4] = sums[i / 4][i % 4];
}
