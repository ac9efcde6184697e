// nvcc: -arch=sm_100a
// Holds cvt against the toolkit's converters, which are C++ on the host and the instruction on the device: on every
// 16-bit operand, and on a sample of f32. No GPU made the .out file, which only says that nothing differs.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstdio>
#include <cstring>

constexpr unsigned kOperands = 1 << 16;
constexpr int kForms = 16;

__host__ __device__ float asFloat(unsigned bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

__host__ __device__ unsigned bitsOf(__half2_raw pair) { return pair.x | unsigned{pair.y} << 16; }

/// The f32 operands are every bf16, which takes in all ties of these formats, and its neighbours on either side.
__host__ __device__ void convertAll(unsigned operand, unsigned* results) {
  const unsigned short code = operand;
  const float2 exact = {asFloat(operand << 16), __half2float(__half_raw{code})};
  const float2 beside = {asFloat((operand << 16) + 1), asFloat((operand << 16) - 1)};
  for (const float2 pair : {exact, beside}) {
    *results++ = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
    *results++ = __nv_cvt_float2_to_fp6x2(pair, __NV_E2M3, cudaRoundNearest);
    *results++ = __nv_cvt_float2_to_fp6x2(pair, __NV_E3M2, cudaRoundNearest);
    *results++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_SATFINITE, cudaRoundPosInf);
    *results++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_NOSAT, cudaRoundZero);
  }
  const __nv_bfloat162_raw halves = {code, static_cast<unsigned short>(~code)};
  *results++ = __nv_cvt_bfloat162raw_to_e8m0x2(halves, __NV_NOSAT, cudaRoundPosInf);
  *results++ = __nv_cvt_bfloat162raw_to_e8m0x2(halves, __NV_SATFINITE, cudaRoundZero);
  const __nv_bfloat162_raw scales = __nv_cvt_e8m0x2_to_bf162raw(code);
  *results++ = scales.x | unsigned{scales.y} << 16;
  *results++ = bitsOf(__nv_cvt_fp4x2_to_halfraw2(code, __NV_E2M1));
  *results++ = bitsOf(__nv_cvt_fp6x2_to_halfraw2(code & 0x3f3f, __NV_E2M3));
  *results++ = bitsOf(__nv_cvt_fp6x2_to_halfraw2(code & 0x3f3f, __NV_E3M2));
}

__global__ void convertOnDevice(unsigned* results) {
  const unsigned operand = blockIdx.x * blockDim.x + threadIdx.x;
  convertAll(operand, results + operand * kForms);
}

int main() {
  unsigned* device = nullptr;
  cudaMallocManaged(&device, sizeof(unsigned) * kOperands * kForms);
  convertOnDevice<<<kOperands / 256, 256>>>(device);
  if (cudaDeviceSynchronize() != cudaSuccess)
    return 1;
  unsigned differences = 0;
  for (unsigned operand = 0; operand < kOperands; ++operand) {
    unsigned host[kForms];
    convertAll(operand, host);
    for (int form = 0; form < kForms; ++form)
      if (host[form] != device[operand * kForms + form] && ++differences <= 10)
        printf("form %d of %#x: %#x, not %#x\n", form, operand, device[operand * kForms + form], host[form]);
  }
  printf("%u of %u results differ\n", differences, kOperands * kForms);
}
