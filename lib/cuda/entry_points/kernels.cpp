// Finding kernels, their attributes, and how many of their blocks fit.

#include "cuda/entry.h"
#include "cuda/properties.h"

namespace ptxi::cuda {
namespace {

/// A CUoccupancyB2DSize: the dynamic shared memory that a block of so many threads needs.
using SharedBytesOfBlock = std::size_t (*)(int);

Code findKernel(Kernel** kernel, const void* handle, const char* entry = __builtin_FUNCTION()) {
  return query([&](Device& /*device*/) { put(kernel, &registry().kernel(handle)); }, entry);
}

/// For a setting that changes no result.
Code hintOn(const void* kernel, const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& /*device*/) { registry().kernel(kernel); }, AfterFault::Fails, entry);
}

Code countBlocks(int* blocks, const void* kernel, int threads, std::size_t sharedBytes,
                 const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { put(blocks, occupancyOf(device.kernel(kernel), threads, sharedBytes)); },
              AfterFault::Fails, entry);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGetFuncBySymbol, cuKernelGetFunction, (Kernel * *kernel, const void* handle), findKernel(kernel, handle))
PTXI_ENTRY Code cudaGetKernel(Out<Kernel*> kernel, const void* function) { return findKernel(kernel, function); }
PTXI_ENTRY Code __cudaGetKernel(Out<Kernel*> kernel, const void* function) { return findKernel(kernel, function); }

PTXI_TWINS(cudaFuncGetName, cuFuncGetName, (const char** name, const void* kernel),
           call([&](Device& /*device*/) { put(name, registry().kernel(kernel).name.c_str()); }))

PTXI_ENTRY Code cudaFuncGetAttributes(Out<KernelAttributes> attributes, const void* kernel) {
  return call([&](Device& device) { put(attributes, attributesOf(device.kernel(kernel))); });
}

PTXI_ENTRY Code cuFuncGetAttribute(Out<int> value, int attribute, const void* kernel) {
  return call([&](Device& device) { put(value, attributesOf(device.kernel(kernel))[attribute]); });
}

PTXI_TWINS(cudaFuncSetAttribute, cuFuncSetAttribute, (const void* kernel, int attribute, int value),
           call([&](Device& device) { setAttribute(device.kernel(kernel), attribute, value); }))

PTXI_TWINS(cudaFuncSetCacheConfig, cuFuncSetCacheConfig, (const void* kernel), hintOn(kernel))
PTXI_TWINS(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig, (const void* kernel), hintOn(kernel))

PTXI_TWINS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor,
           (Out<int> blocks, const void* kernel, int threads, std::size_t sharedBytes),
           countBlocks(blocks, kernel, threads, sharedBytes))

PTXI_TWINS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
           (Out<int> blocks, const void* kernel, int threads, std::size_t sharedBytes),
           countBlocks(blocks, kernel, threads, sharedBytes))

/// The largest of the blocks that keep the most threads resident. The runtime has this in its header.
PTXI_ENTRY Code cuOccupancyMaxPotentialBlockSize(Out<int> grid, Out<int> block, const void* handle,
                                                 SharedBytesOfBlock sharedBytesOf, std::size_t sharedBytes, int limit) {
  return call([&](Device& device) {
    require(grid != nullptr && block != nullptr && limit >= 0);
    const Kernel& kernel = device.kernel(handle);
    const int largest = std::min(attributesOf(kernel).maxThreadsPerBlock, limit == 0 ? INT32_MAX : limit);
    std::uint32_t mostResident = 0;
    *grid = *block = 0;
    for (int threads = largest; threads > 0; threads = (threads - 1) / kWarpSize * kWarpSize) {
      const std::uint32_t blocks =
          occupancyOf(kernel, threads, sharedBytesOf != nullptr ? sharedBytesOf(threads) : sharedBytes);
      if (blocks * threads > mostResident) {
        mostResident = blocks * threads;
        *grid = blocks * device.arch().multiprocessors;
        *block = threads;
      }
    }
  });
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ptxi::cuda
