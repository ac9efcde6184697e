// Each thread finds the leaves of a binary tree that suit its key, with a stack in local memory and a call for each node.
__device__ __noinline__ unsigned suits(unsigned key, unsigned node) { return (key + node) * 0x9e3779b9u < 0xb0000000u; }

extern "C" __global__ void walk(unsigned leaves, const unsigned* nodes, unsigned* found) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned pending[16], count = 0, node = 1, total = 0;
  while (node != 0) {
    const unsigned wanted = suits(thread, nodes[node]);
    if (wanted && node < leaves) {
      pending[count++] = 2 * node + 1;
      node *= 2;
    } else {
      total += wanted ? node : 0;
      node = count != 0 ? pending[--count] : 0;
    }
  }
  found[thread] = total;
}
