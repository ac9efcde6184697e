// The driver API, found at run time: a program that loads its own PTX and copies a tile with a tensor map.
#include "check.h"

#include <cuda.h>
#include <dlfcn.h>

constexpr char kPtx[] = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .global .u32 bias = 1000;
.visible .entry tile(.param .align 64 .b8 map[128], .param .u64 out) {
  .shared .align 128 .u32 box[8];
  .shared .align 8 .u64 arrival;
  .reg .pred p;
  .reg .u32 lane, value, extra;
  .reg .u64 at;
  mov.u32 lane, %tid.x;
  setp.eq.u32 p, lane, 0;
  mov.u64 at, map;
  cvta.param.u64 at, at;
  @p mbarrier.init.shared.b64 [arrival], 1;
  fence.proxy.async;
  bar.sync 0;
  @p mbarrier.arrive.expect_tx.shared.b64 _, [arrival], 32;
  @p cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [box], [at, {4, 1}], [arrival];
wait:
  mbarrier.try_wait.parity.shared.b64 p, [arrival], 0;
  @!p bra wait;
  mov.u32 value, box;
  mad.lo.u32 value, lane, 4, value;
  ld.shared.u32 value, [value];
  ld.global.u32 extra, [bias];
  add.u32 value, value, extra;
  ld.param.u64 at, [out];
  mad.wide.u32 at, lane, 4, at;
  st.u32 [at], value;
}
.visible .entry store(.param .u32 value, .param .u64 where) {
  .reg .u32 v;
  .reg .u64 at;
  ld.param.u32 v, [value];
  ld.param.u64 at, [where];
  st.u32 [at], v;
})";

void* driver(const char* name) {
  static const auto find = reinterpret_cast<decltype(&cuGetProcAddress)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* function = nullptr;
  find(name, &function, CUDA_VERSION, 0, nullptr);
  return function;
}

#define CU(name) reinterpret_cast<decltype(&name)>(driver(#name))

void show(const char* what, CUresult result) {
  const char* name;
  CU(cuGetErrorName)(result, &name);
  std::printf("%s: %s\n", what, name);
}

int main() {
  CUdevice device;
  CUcontext context;
  CUdeviceptr matrix, out, bias;
  std::printf("an unknown function: %p\n", driver("cuNoSuchThing"));
  show("before cuInit", CU(cuDeviceGet)(&device, 0));
  CHECK(CU(cuInit)(0));
  CHECK(CU(cuDeviceGet)(&device, 0));
  show("without a context", CU(cuMemAlloc)(&matrix, 4));
  CHECK(CU(cuDevicePrimaryCtxRetain)(&context, device));
  CHECK(CU(cuCtxPushCurrent)(context));

  CUmodule module;
  CUfunction kernel;
  CHECK(CU(cuModuleLoadData)(&module, kPtx));
  show("an unknown kernel", CU(cuModuleGetFunction)(&kernel, module, "tiles"));
  CHECK(CU(cuModuleGetFunction)(&kernel, module, "tile"));
  CHECK(CU(cuModuleGetGlobal)(&bias, nullptr, module, "bias"));

  unsigned words[32];
  for (unsigned i = 0; i < 32; ++i)
    words[i] = i;
  CHECK(CU(cuMemAlloc)(&matrix, sizeof(words)));
  CHECK(CU(cuMemAlloc)(&out, 8 * sizeof(unsigned)));
  CHECK(CU(cuMemcpyHtoD)(matrix, words, sizeof(words)));

  CUtensorMap map;
  const cuuint64_t dims[] = {8, 4}, strides[] = {32};
  const cuuint32_t box[] = {4, 2}, steps[] = {1, 1};
  CHECK(CU(cuTensorMapEncodeTiled)(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, reinterpret_cast<void*>(matrix), dims,
                                   strides, box, steps, {}, {}, {}, {}));
  void* arguments[] = {&map, &out};
  CHECK(CU(cuMemsetD32)(bias, 2000, 1));
  CHECK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 8, 1, 1, 0, nullptr, arguments, nullptr));

  struct {
    unsigned value;
    CUdeviceptr where;
  } packed = {77, out};
  size_t size = sizeof(packed);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CHECK(CU(cuModuleGetFunction)(&kernel, module, "store"));
  CHECK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(CU(cuMemcpyDtoH)(words, out, 8 * sizeof(unsigned)));
  for (int i = 0; i < 8; ++i)
    std::printf("%u%c", words[i], i == 7 ? '\n' : ' ');

  int grid, block;
  CHECK(CU(cuOccupancyMaxPotentialBlockSize)(&grid, &block, kernel, nullptr, 0, 100));
  std::printf("the best block up to 100: %d\n", block);
  CHECK(CU(cuOccupancyMaxPotentialBlockSize)(&grid, &block, kernel, [](int n) { return size_t(n) * 100; }, 0, 0));
  std::printf("with 100 shared bytes a thread: %d\n", block);
  show("too large a block", CU(cuLaunchKernel)(kernel, 1, 1, 1, 2000, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(CU(cuModuleUnload)(module));
  show("no PTX", CU(cuModuleLoadData)(&module, "hello"));

  // The matrix as two slices of two rows.
  CHECK(CU(cuMemsetD2D32)(matrix + 4, 32, 99, 2, 3));
  CUDA_MEMCPY3D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = matrix;
  copy.srcXInBytes = 8;
  copy.srcPitch = 32;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = words;
  copy.dstPitch = copy.WidthInBytes = 8;
  copy.srcHeight = copy.dstHeight = copy.Height = copy.Depth = 2;
  CHECK(CU(cuMemcpy3D)(&copy));
  for (int i = 0; i < 8; ++i)
    std::printf("%u%c", words[i], i == 7 ? '\n' : ' ');
  const auto callback = [](CUstream, CUresult state, void*) { show("a callback", state); };
  CHECK(CU(cuStreamAddCallback)(nullptr, callback, nullptr, 0));
  CHECK(CU(cuStreamSynchronize)(nullptr));
}
