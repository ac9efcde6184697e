// Each block adds a row of 512 floats to the row of a table that its key names.
extern "C" __global__ void scatter(unsigned rows, const unsigned* keys, const float* terms, float* table) {
  const unsigned row = keys[blockIdx.x] % rows;
  for (unsigned i = threadIdx.x; i < 512; i += blockDim.x) atomicAdd(&table[row * 512 + i], terms[blockIdx.x * 512 + i]);
}
