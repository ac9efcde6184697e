// CUDA arrays, their copies, and the texture and surface objects over them.
// nvcc: -Wno-deprecated-declarations
#include "check.h"

__global__ void brighten(cudaTextureObject_t from, cudaSurfaceObject_t to) {
  const float x = threadIdx.x, y = threadIdx.y;
  surf2Dwrite(tex2D<float>(from, x + 0.75f, y + 0.5f) * 2, to, threadIdx.x * sizeof(float), threadIdx.y);
}

__global__ void lookUp(cudaTextureObject_t layers, cudaTextureObject_t levels, cudaTextureObject_t linear) {
  printf("%g %g %g\n", tex2DLayered<float>(layers, 1.5f, 0.5f, 2), tex2DLod<float>(levels, 0.3f, 0.6f, 0.25f),
         tex1Dfetch<float>(linear, 5));
}

const cudaChannelFormatDesc kFloat = cudaCreateChannelDesc<float>();
float numbers[256];

cudaError_t allocation(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  const cudaError_t error = cudaMalloc3DArray(&array, &format, extent, flags);
  if (array != nullptr) {
    CHECK(cudaArrayGetInfo(&format, &extent, &flags, array));
    std::printf("(%d %d %d %d kind %d, %zu x %zu x %zu, flags %u) ", format.x, format.y, format.z, format.w, format.f,
                extent.width, extent.height, extent.depth, flags);
  }
  CHECK(cudaFreeArray(array));
  return error;
}

void allocations() {
  SHOW(allocation(kFloat, {8, 0, 0}));
  SHOW(allocation(kFloat, {0, 0, 0}));
  SHOW(allocation(kFloat, {8, 0, 2}));
  SHOW(allocation(kFloat, {8, 0, 2}, cudaArrayLayered));
  SHOW(allocation(kFloat, {8, 4, 0}, cudaArrayLayered));
  SHOW(allocation(kFloat, {8, 8, 6}, cudaArrayCubemap));
  SHOW(allocation(kFloat, {8, 4, 6}, cudaArrayCubemap));
  SHOW(allocation(kFloat, {8, 8, 12}, cudaArrayCubemap));
  SHOW(allocation(kFloat, {8, 8, 12}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(allocation(kFloat, {8, 8, 2}, cudaArrayTextureGather));
  SHOW(allocation(kFloat, {8, 8, 0}, 0x1000));
  SHOW(allocation(kFloat, {131072, 0, 0}));
  SHOW(allocation(kFloat, {131073, 0, 0}));
  SHOW(allocation(kFloat, {1, 65537, 0}));
  SHOW(allocation(kFloat, {16385, 1, 1}));
  SHOW(allocation(kFloat, {1, 1, 2049}, cudaArrayLayered));
  SHOW(allocation(cudaCreateChannelDesc<short2>(), {8, 4, 2}, cudaArraySurfaceLoadStore));
  SHOW(allocation(cudaCreateChannelDescHalf4(), {8, 4, 0}));
  SHOW(allocation(cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindUnsigned), {8, 0, 0}));
  SHOW(allocation(cudaCreateChannelDesc(8, 16, 0, 0, cudaChannelFormatKindUnsigned), {8, 0, 0}));
  SHOW(allocation(cudaCreateChannelDesc(8, 0, 0, 0, cudaChannelFormatKindFloat), {8, 0, 0}));
  SHOW(allocation(cudaCreateChannelDesc<double>(), {8, 0, 0}));
}

void show(cudaArray_t array) {
  float texels[12];
  CHECK(cudaMemcpy2DFromArray(texels, 16, array, 0, 0, 16, 3, cudaMemcpyDeviceToHost));
  for (const float texel : texels)
    std::printf("%g ", texel);
  std::printf("\n");
}

void copies(cudaArray_t a, cudaArray_t b) {
  CHECK(cudaMemcpy2DToArray(a, 0, 0, numbers, 32, 16, 3, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyToArray(b, 0, 0, numbers + 100, 48, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyToArrayAsync(a, 8, 0, numbers + 50, 28, cudaMemcpyDefault));
  CHECK(cudaMemcpy2DArrayToArray(b, 4, 1, a, 0, 0, 8, 2));
  CHECK(cudaMemcpyArrayToArray(b, 12, 0, a, 4, 1, 8));
  show(a);
  show(b);
  SHOW(cudaMemcpyToArray(b, 4, 0, numbers, 48, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(a, 4, 0, numbers, 16, 16, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(a, 0, 1, numbers, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, numbers, 8, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, numbers, 16, 16, 1, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, numbers, 16, 16, 1, cudaMemcpyHostToDevice));
}

cudaResourceDesc over(cudaArray_t array) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

cudaResourceDesc over(void* memory, cudaChannelFormatDesc format, size_t bytes) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {memory, format, bytes};
  return resource;
}

cudaResourceDesc over(void* memory, cudaChannelFormatDesc format, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {memory, format, width, height, pitch};
  return resource;
}

cudaError_t creation(cudaResourceDesc resource, int filter = 0, int read = 0, int levelFilter = 0) {
  cudaTextureDesc sampler = {};
  sampler.filterMode = cudaTextureFilterMode(filter);
  sampler.readMode = cudaTextureReadMode(read);
  sampler.mipmapFilterMode = cudaTextureFilterMode(levelFilter);
  cudaTextureObject_t texture = 0;
  const cudaError_t error = cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  CHECK(cudaDestroyTextureObject(texture));
  return error;
}

void objects(char* memory, cudaArray_t plain) {
  const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<unsigned char>(), words = cudaCreateChannelDesc<int>();
  SHOW(creation(over(memory, bytes, 8, 2, 32), 1, 0));
  SHOW(creation(over(memory, bytes, 8, 2, 32), 1, 1));
  SHOW(creation(over(memory, bytes, 8, 2, 32), 0, 0, 1));
  SHOW(creation(over(memory, words, 8, 2, 32), 0, 1));
  SHOW(creation(over(memory, kFloat, 8, 2, 32), 0, 1));
  SHOW(creation(over(memory, kFloat, 8, 2, 48)));
  SHOW(creation(over(memory, kFloat, 16, 2, 32)));
  SHOW(creation(over(memory + 32, kFloat, 8, 2, 32)));
  SHOW(creation(over(memory, kFloat, 8, 0, 32)));
  SHOW(creation(over(memory, bytes, 64), 1, 0));
  SHOW(creation(over(memory + 16, kFloat, 64)));
  SHOW(creation(over(memory + 512, kFloat, 64)));
  SHOW(creation(over(memory, kFloat, 0)));
  SHOW(creation(over(memory, kFloat, 1 << 26)));
  SHOW(creation(over(numbers, kFloat, 64)));
  SHOW(creation(over(nullptr)));
  cudaSurfaceObject_t surface;
  cudaResourceDesc resource = over(plain);
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  resource = over(memory, kFloat, 64);
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  SHOW(cudaDestroySurfaceObject(0));
}

cudaTextureObject_t filtered(cudaResourceDesc resource) {
  cudaTextureDesc sampler = {};
  sampler.filterMode = sampler.mipmapFilterMode = cudaFilterModeLinear;
  sampler.normalizedCoords = resource.resType == cudaResourceTypeMipmappedArray;
  sampler.maxMipmapLevelClamp = 5;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  CHECK(cudaGetTextureObjectTextureDesc(&sampler, texture));
  CHECK(cudaGetTextureObjectResourceDesc(&resource, texture));
  std::printf("resource %d, filter %d, read %d\n", resource.resType, sampler.filterMode, sampler.readMode);
  return texture;
}

void layersAndLevels(char* memory) {
  cudaMemcpy3DParms copy = {};
  copy.extent = {2, 2, 2};
  copy.srcPtr = make_cudaPitchedPtr(numbers, 64, 16, 3);
  copy.srcPos = {4, 1, 0};
  copy.dstPos = {1, 0, 1};
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMalloc3DArray(&copy.dstArray, &kFloat, {3, 2, 3}, cudaArrayLayered));
  CHECK(cudaMemcpy3D(&copy));
  copy.dstPos.x = 2;
  SHOW(cudaMemcpy3D(&copy));

  cudaResourceDesc levels = {cudaResourceTypeMipmappedArray};
  CHECK(cudaMallocMipmappedArray(&levels.res.mipmap.mipmap, &kFloat, {5, 2, 0}, 9));
  cudaArray_t level;
  for (unsigned i = 0; cudaGetMipmappedArrayLevel(&level, levels.res.mipmap.mipmap, i) == cudaSuccess; ++i) {
    cudaExtent size;
    CHECK(cudaArrayGetInfo(nullptr, &size, nullptr, level));
    std::printf("level %u: %zu x %zu x %zu\n", i, size.width, size.height, size.depth);
    CHECK(cudaMemcpy2DToArray(level, 0, 0, numbers + 40 * i, 32, 4 * size.width, size.height, cudaMemcpyHostToDevice));
  }
  SHOW(cudaGetLastError());
  CHECK(cudaMemcpy(memory, numbers, 64, cudaMemcpyHostToDevice));
  lookUp<<<1, 1>>>(filtered(over(copy.dstArray)), filtered(levels), filtered(over(memory, kFloat, 64)));
  CHECK(cudaDeviceSynchronize());
  SHOW(cudaFreeMipmappedArray(levels.res.mipmap.mipmap));
}

int main() {
  for (int i = 0; i < 256; ++i)
    numbers[i] = i;
  allocations();
  cudaArray_t a, b;
  char* memory;
  CHECK(cudaMallocArray(&a, &kFloat, 4, 3));
  CHECK(cudaMallocArray(&b, &kFloat, 4, 3, cudaArraySurfaceLoadStore));
  CHECK(cudaMalloc(&memory, 1024));
  copies(a, b);
  objects(memory, a);

  const cudaResourceDesc target = over(b);
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &target));
  brighten<<<1, dim3(4, 3)>>>(filtered(over(a)), surface);
  show(b);
  layersAndLevels(memory);
}
