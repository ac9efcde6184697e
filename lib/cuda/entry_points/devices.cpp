// The one device: what it says of itself, its limits and its settings.

#include "cuda/entry.h"
#include "cuda/properties.h"

namespace ptxi::cuda {
namespace {

Code resetDevice(const char* entry = __builtin_FUNCTION()) {
  lastError() = Code::Success;
  return query([](Device& device) { device.reset(); }, entry);
}

Code describeDevice(char* properties, int number, bool forCuda13, const char* entry = __builtin_FUNCTION()) {
  return askDevice(
      number,
      [&](Device& device) {
        require(properties != nullptr);
        fillDeviceProperties(device.arch(), device.totalBytes(), forCuda13, properties);
      },
      entry);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGetDeviceCount, cuDeviceGetCount, (Out<int> count), query([&](Device& /*device*/) { put(count, 1); }))

PTXI_ENTRY Code cudaGetDevice(Out<int> number) {
  return query([&](Device& /*device*/) { put(number, 0); });
}

PTXI_ENTRY Code cudaChooseDevice(Out<int> number) { return cudaGetDevice(number); }

PTXI_ENTRY Code cudaSetDevice(int number) {
  return askDevice(number, [](Device& /*device*/) {});
}

PTXI_ENTRY Code cudaInitDevice(int number) { return cudaSetDevice(number); }

PTXI_ENTRY Code cuDeviceGet(Out<int> handle, int number) {
  return askDevice(number, [&](Device& /*device*/) { put(handle, 0); });
}

PTXI_ENTRY Code cudaGetDeviceProperties(char* properties, int number) {
  return describeDevice(properties, number, true);
}

/// CUDA 12's name for it.
PTXI_ENTRY Code cudaGetDeviceProperties_v2(char* properties, int number) {
  return describeDevice(properties, number, false);
}

PTXI_TWINS(cudaDeviceGetAttribute, cuDeviceGetAttribute, (Out<int> value, int attribute, int number),
           askDevice(number, [&](Device& device) { put(value, deviceAttribute(device.arch(), attribute)); }))

PTXI_TWINS(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer, (Out<int> can, int number, int peer),
           askDevice(number | peer, [&](Device& /*device*/) { put(can, 0); }))

PTXI_ENTRY Code cuDeviceGetName(char* name, int room, int number) {
  return askDevice(number, [&](Device& device) {
    require(name != nullptr && room > 0);
    name[deviceName(device.arch()).copy(name, room - 1)] = '\0';
  });
}

/// Zeros, as in the device's properties.
PTXI_ENTRY Code cuDeviceGetUuid_v2(std::array<char, 16>* uuid, int number) {
  return askDevice(number, [&](Device& /*device*/) { put(uuid, std::array<char, 16>()); });
}

PTXI_ENTRY Code cuDeviceGetUuid(std::array<char, 16>* uuid, int number) { return cuDeviceGetUuid_v2(uuid, number); }

PTXI_ENTRY Code cuDeviceComputeCapability(Out<int> major, Out<int> minor, int number) {
  return askDevice(number, [&](Device& device) {
    put(major, device.arch().target.sm / 10);
    put(minor, device.arch().target.sm % 10);
  });
}

PTXI_ENTRY Code cuDeviceTotalMem_v2(Out<std::size_t> bytes, int number) {
  return askDevice(number, [&](Device& device) { put(bytes, device.totalBytes()); });
}

PTXI_TWINS(cudaDeviceGetLimit, cuCtxGetLimit, (Out<std::size_t> value, int which),
           call([&](Device& device) { put(value, device.limit(which)); }))

PTXI_TWINS(cudaDeviceSetLimit, cuCtxSetLimit, (int which, std::size_t value),
           call([&](Device& device) { device.setLimit(which, value); }))

PTXI_TWINS(cudaDeviceSynchronize, cuCtxSynchronize, (), call([](Device& device) { device.synchronise(); }))

PTXI_TWINS(cudaThreadSynchronize, cuCtxSynchronize_v2, (), call([](Device& device) { device.synchronise(); }))

PTXI_ENTRY Code cudaDeviceReset() { return resetDevice(); }
PTXI_ENTRY Code cudaThreadExit() { return resetDevice(); }

// The rest concern caches, waiting and profilers, and change no result.

PTXI_ENTRY Code cudaSetDeviceFlags(unsigned flags) {
  return query([&](Device& device) { device.hints().flags = flags; });
}

PTXI_ENTRY Code cudaGetDeviceFlags(Out<unsigned> flags) {
  return query([&](Device& device) { put(flags, device.hints().flags); });
}

PTXI_TWINS(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig, (int config),
           call([&](Device& device) { device.hints().cacheConfig = config; }))

PTXI_TWINS(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig, (Out<int> config),
           call([&](Device& device) { put(config, device.hints().cacheConfig); }))

/// The banks stay four bytes wide, as on every GPU since Kepler.
PTXI_TWINS(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig, (), call([](Device& /*device*/) {}))

PTXI_TWINS(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig, (Out<int> config),
           call([&](Device& /*device*/) { put(config, 1); }))

PTXI_ENTRY Code cudaProfilerStart() { return Code::Success; }
PTXI_ENTRY Code cudaProfilerStop() { return Code::Success; }
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
