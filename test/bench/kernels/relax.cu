// Each vertex offers its neighbours a shorter path. It has one to eight edges, each a weight above a target.
extern "C" __global__ void relax(unsigned n, const unsigned* edges, const unsigned* before, unsigned* after) {
  const unsigned vertex = blockIdx.x * blockDim.x + threadIdx.x, mine = before[vertex];
  for (unsigned i = 0; i <= mine % 8; ++i) {
    const unsigned edge = edges[i * n + vertex], target = edge % n, offer = mine + (edge >> 26);
    if (offer < before[target]) atomicMin(&after[target], offer);
  }
}
