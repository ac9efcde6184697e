// The one device: what it says of itself, its limits and its settings.

#include "cuda/entry.h"
#include "cuda/properties.h"

namespace ptxi::cuda {
namespace {

/// Every GPU has this flag, and the runtime reports it.
constexpr unsigned kMapsHostMemory = 8;
constexpr std::string_view kPciAddress = "0000:00:00.0";

Code resetDevice(const char* entry = __builtin_FUNCTION()) {
  lastError() = Code::Success;
  return query([](Device& device) { device.destroyContext(kPrimaryContext); }, entry);
}

void describeDevice(Device& device, char* properties, int layoutVersion) {
  require(properties != nullptr);
  fillDeviceProperties(device.arch(), device.memory().totalBytes(), layoutVersion, properties);
}

void synchroniseDevice(Device& device) {
  device.streams().requireSafeDuringCaptures(true);
  device.synchronise();
}

void putText(std::string_view text, char* place, int room) {
  require(place != nullptr && room > 0);
  place[text.copy(place, room - 1)] = '\0';
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGetDeviceCount, cuDeviceGetCount, (Out<int> count), query([&](Device& /*device*/) { put(count, 1); }))

PTXI_ENTRY Code cudaGetDevice(Out<int> number) {
  return query([&](Device& /*device*/) { put(number, 0); });
}

PTXI_ENTRY Code cudaChooseDevice(Out<int> number) { return cudaGetDevice(number); }

PTXI_ENTRY Code cudaSetDevice(int number) {
  return askDevice(number, [](Device& device) {
    device.contexts().activatePrimaryForRuntime();
    currentContext() = kPrimaryContext;
  });
}

PTXI_ENTRY Code cudaInitDevice(int number, unsigned deviceFlags, unsigned flags) {
  constexpr unsigned kFlagsAreValid = 1;
  return askDevice(number, [&](Device& device) {
    if (flags == kFlagsAreValid)
      device.contexts().setFlags(kPrimaryContext, deviceFlags);
    device.contexts().activatePrimaryForRuntime();
  });
}

PTXI_ENTRY Code cudaSetValidDevices(const int* numbers, int count) {
  return query([&](Device& /*device*/) {
    require(count == 0 || (count == 1 && numbers != nullptr));
    require(count == 0 || *numbers == 0, Code::InvalidDevice);
  });
}

PTXI_ENTRY Code cuDeviceGet(Out<int> handle, int number) {
  return askDevice(number, [&](Device& /*device*/) { put(handle, 0); });
}

/// In CUDA 12 this name is kept for programs that were compiled with CUDA 11.
PTXI_ENTRY Code cudaGetDeviceProperties(char* properties, int number) {
  return askDevice(number, [&](Device& device) {
    describeDevice(device, properties, device.runtimeVersion() >= kCuda13 ? kCuda13 : kLastCuda11);
  });
}

/// CUDA 12's name for it.
PTXI_ENTRY Code cudaGetDeviceProperties_v2(char* properties, int number) {
  return askDevice(number, [&](Device& device) { describeDevice(device, properties, kCuda12); });
}

PTXI_TWINS(cudaDeviceGetAttribute, cuDeviceGetAttribute, (Out<int> value, int attribute, int number),
           askDevice(number, [&](Device& device) { put(value, deviceAttribute(device.arch(), attribute)); }))

PTXI_TWINS(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer, (Out<int> can, int number, int peer),
           askDevice(number | peer, [&](Device& /*device*/) { put(can, 0); }))

PTXI_ENTRY Code cuDeviceGetName(char* name, int room, int number) {
  return askDevice(number, [&](Device& device) { putText(deviceName(device.arch()), name, room); });
}

PTXI_TWINS(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId, (char* address, int room, int number),
           askDevice(number, [&](Device& /*device*/) { putText(kPciAddress, address, room); }))

/// The domain and the function may be left out.
PTXI_TWINS(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId, (Out<int> number, const char* address),
           query([&](Device& /*device*/) {
             require(address != nullptr && *address != '\0');
             require(std::string_view(address).find_first_not_of("0:.") == std::string_view::npos, Code::InvalidDevice);
             put(number, 0);
           }))

PTXI_ENTRY Code cudaDeviceEnablePeerAccess(int number) {
  return askDevice(number, [](Device& /*device*/) { require(false, Code::PeerAccessUnsupported); });
}

PTXI_ENTRY Code cudaDeviceDisablePeerAccess(int number) {
  return askDevice(number, [](Device& /*device*/) { require(false, Code::PeerAccessNotEnabled); });
}

/// It needs two devices.
PTXI_TWINS(cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute, (),
           query([](Device& /*device*/) { require(false, Code::InvalidDevice); }))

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
  return askDevice(number, [&](Device& device) { put(bytes, device.memory().totalBytes()); });
}

PTXI_TWINS(cudaDeviceGetLimit, cuCtxGetLimit, (Out<std::size_t> value, int which),
           call([&](Device& device) { put(value, device.contexts().limit(which)); }))

PTXI_TWINS(cudaDeviceSetLimit, cuCtxSetLimit, (int which, std::size_t value),
           call([&](Device& device) { device.contexts().setLimit(which, value); }))

PTXI_TWINS(cudaDeviceSynchronize, cuCtxSynchronize, (), call(synchroniseDevice))

PTXI_TWINS(cudaThreadSynchronize, cuCtxSynchronize_v2, (), call(synchroniseDevice))

PTXI_ENTRY Code cudaDeviceReset() { return resetDevice(); }
PTXI_ENTRY Code cudaThreadExit() { return resetDevice(); }

// The rest concern caches, waiting and profilers, and change no result.

PTXI_ENTRY Code cudaSetDeviceFlags(unsigned flags) {
  return query([&](Device& device) { device.contexts().setFlags(kPrimaryContext, flags); });
}

PTXI_ENTRY Code cudaGetDeviceFlags(Out<unsigned> flags) {
  return query([&](Device& device) {
    Contexts& contexts = device.contexts();
    put(flags,
        (contexts.exists(currentContext()) ? contexts.current().flags : contexts.primaryFlags()) | kMapsHostMemory);
  });
}

PTXI_TWINS(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig, (int config), call([&](Device& device) {
             constexpr int kLastConfig = 3;
             require(config >= 0 && config <= kLastConfig);
             device.contexts().current().cacheConfig = config;
           }))

PTXI_TWINS(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig, (Out<int> config),
           call([&](Device& device) { put(config, device.contexts().current().cacheConfig); }))

/// The banks stay four bytes wide, as on every GPU since Kepler.
PTXI_TWINS(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig, (), call([](Device& /*device*/) {}))

PTXI_TWINS(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig, (Out<int> config),
           call([&](Device& /*device*/) { put(config, 1); }))

PTXI_TWINS(cudaCtxResetPersistingL2Cache, cuCtxResetPersistingL2Cache, (), call([](Device& /*device*/) {}))
PTXI_TWINS(cudaProfilerStart, cuProfilerStart, (), call([](Device& /*device*/) {}))
PTXI_TWINS(cudaProfilerStop, cuProfilerStop, (), call([](Device& /*device*/) {}))

// The driver's log stays empty, since ptxi explains errors itself.
PTXI_TWINS(cudaLogsRegisterCallback, cuLogsRegisterCallback, (void* /*callback*/, void* /*data*/, Out<Handle> handle),
           call([&](Device& /*device*/) { put(handle, Handle{1}); }))
PTXI_TWINS(cudaLogsUnregisterCallback, cuLogsUnregisterCallback, (Handle /*handle*/), call([](Device& /*device*/) {}))

// The runtime's first names for some of the above.
PTXI_ENTRY Code cudaThreadGetLimit(Out<std::size_t> value, int which) { return cudaDeviceGetLimit(value, which); }
PTXI_ENTRY Code cudaThreadSetLimit(int which, std::size_t value) { return cudaDeviceSetLimit(which, value); }
PTXI_ENTRY Code cudaThreadGetCacheConfig(Out<int> config) { return cudaDeviceGetCacheConfig(config); }
PTXI_ENTRY Code cudaThreadSetCacheConfig(int config) { return cudaDeviceSetCacheConfig(config); }
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
