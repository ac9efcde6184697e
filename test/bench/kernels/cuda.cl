// What the kernels here use of CUDA, in OpenCL C.
#define PTXI_XYZ(function) ((uint3)(function(0), function(1), function(2)))
#define threadIdx PTXI_XYZ(get_local_id)
#define blockIdx PTXI_XYZ(get_group_id)
#define blockDim PTXI_XYZ(get_local_size)
#define gridDim PTXI_XYZ(get_num_groups)
#define __device__
#define __forceinline__
#define __noinline__
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define make_float4 (float4)
#define fmaf fma
#define __fmul_rn(a, b) ((a) * (b))
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define atomicMin atomic_min
#define __vsub4(a, b) as_uint(as_uchar4(a) - as_uchar4(b))
#pragma OPENCL FP_CONTRACT OFF

__attribute__((overloadable)) uint atomicAdd(__global uint* place, uint term) { return atomic_add(place, term); }
__attribute__((overloadable)) uint atomicAdd(__local uint* place, uint term) { return atomic_add(place, term); }
__attribute__((overloadable)) void atomicAdd(__global float* place, float term) {
  volatile __global uint* bits = (volatile __global uint*)place;
  uint old;
  do old = *bits;
  while (atomic_cmpxchg(bits, old, as_uint(as_float(old) + term)) != old);
}

int __dp4a(int a, int b, int sum) {
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return sum + products.x + products.y + products.z + products.w;
}

// A shuffle goes through `exchange`, which each kernel is given, so the whole block must take part.
uint shuffled(__local uint* exchange, uint value, int distance) {
  const int thread = get_local_id(0), lane = thread % 32 + distance;
  exchange[thread] = value;
  __syncthreads();
  value = exchange[lane >= 0 && lane < 32 ? thread + distance : thread];
  __syncthreads();
  return value;
}
#define __shfl_up_sync(mask, value, distance) shuffled(exchange, value, -(int)(distance))
