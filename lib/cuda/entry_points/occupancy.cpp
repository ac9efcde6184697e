// How many blocks and clusters of a kernel fit on the device.

#include "arch/occupancy.h"
#include "cuda/entry.h"
#include "cuda/properties.h"

namespace ptxi::cuda {
namespace {

/// A CUoccupancyB2DSize: the dynamic shared memory that a block of so many threads needs.
using SharedBytesOfBlock = std::size_t (*)(int);

/// The largest of the blocks that keep the most threads resident. The runtime has this in its header.
void suggestBlock(Device& device, int* grid, int* block, const void* handle, SharedBytesOfBlock sharedBytesOf,
                  std::size_t sharedBytes, int limit) {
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
}

/// Like an H200, it does not take off what the driver reserves for each block.
std::uint64_t sharedBytesForEach(Device& device, const Kernel& kernel, int blocks, int threads) {
  constexpr std::uint64_t kUnit = 128;
  require(blocks > 0 && std::cmp_less_equal(blocks, occupancyOf(kernel, threads, 0)));
  const KernelAttributes attributes = attributesOf(kernel);
  const std::uint64_t share = arch::sharedBytesPerMultiprocessor(device.arch()) / blocks / kUnit * kUnit;
  return std::min<std::uint64_t>(share - attributes.sharedBytes, attributes.maxDynamicSharedBytes);
}

template <class Size>
LaunchRequest requestOf(const LaunchConfig<Size>* config) {
  require(config != nullptr);
  return config->request();
}

std::uint64_t blocksOnDevice(Device& device, const Kernel& kernel, const LaunchRequest& request) {
  return std::uint64_t{occupancyOf(kernel, request.block.volume(), request.sharedBytes)} *
         device.arch().multiprocessors;
}

std::uint64_t largestCluster(Device& device, const Kernel& kernel, const LaunchRequest& request) {
  const std::uint64_t allowed = kernel.allowsLargeClusters ? UINT32_MAX : arch::kLargestPortableCluster;
  return std::min({allowed, std::uint64_t{device.arch().maxBlocksPerCluster}, blocksOnDevice(device, kernel, request)});
}

std::uint64_t clustersOnDevice(Device& device, const Kernel& kernel, const LaunchRequest& request) {
  const std::uint64_t blocks = clusterFor(kernel, request).value_or(ir::Dim3()).volume();
  require(blocks != 0 && blocks <= device.arch().maxBlocksPerCluster, Code::InvalidClusterSize);
  return blocksOnDevice(device, kernel, request) / blocks;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor,
           (Out<int> blocks, const void* kernel, int threads, std::size_t sharedBytes),
           call([&](Device& device) { put(blocks, occupancyOf(device.kernel(kernel), threads, sharedBytes)); }))

/// The one flag concerns caches.
PTXI_TWINS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
           (Out<int> blocks, const void* kernel, int threads, std::size_t sharedBytes, unsigned flags),
           call([&](Device& device) {
             require(flags <= 1);
             put(blocks, occupancyOf(device.kernel(kernel), threads, sharedBytes));
           }))

PTXI_TWINS(cuOccupancyMaxPotentialBlockSize, cuOccupancyMaxPotentialBlockSizeWithFlags,
           (Out<int> grid, Out<int> block, const void* kernel, SharedBytesOfBlock sharedBytesOf,
            std::size_t sharedBytes, int limit),
           call([&](Device& device) { suggestBlock(device, grid, block, kernel, sharedBytesOf, sharedBytes, limit); }))

PTXI_TWINS(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock,
           (Out<std::size_t> bytes, const void* kernel, int blocks, int threads), call([&](Device& device) {
             put(bytes, sharedBytesForEach(device, device.kernel(kernel), blocks, threads));
           }))

PTXI_ENTRY Code cudaOccupancyMaxPotentialClusterSize(Out<int> blocks, const void* kernel,
                                                     const LaunchConfig<std::size_t>* config) {
  return call([&](Device& device) { put(blocks, largestCluster(device, device.kernel(kernel), requestOf(config))); });
}

PTXI_ENTRY Code cuOccupancyMaxPotentialClusterSize(Out<int> blocks, const void* kernel,
                                                   const LaunchConfig<unsigned>* config) {
  return call([&](Device& device) { put(blocks, largestCluster(device, device.kernel(kernel), requestOf(config))); });
}

PTXI_ENTRY Code cudaOccupancyMaxActiveClusters(Out<int> clusters, const void* kernel,
                                               const LaunchConfig<std::size_t>* config) {
  return call(
      [&](Device& device) { put(clusters, clustersOnDevice(device, device.kernel(kernel), requestOf(config))); });
}

PTXI_ENTRY Code cuOccupancyMaxActiveClusters(Out<int> clusters, const void* kernel,
                                             const LaunchConfig<unsigned>* config) {
  return call(
      [&](Device& device) { put(clusters, clustersOnDevice(device, device.kernel(kernel), requestOf(config))); });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
