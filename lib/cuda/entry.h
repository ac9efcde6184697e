#pragma once

// What every entry point does around its work. Their parameters have our own types, of the same sizes as CUDA's.

#include "cuda/device.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#define PTXI_ENTRY extern "C" [[gnu::visibility("default")]]

/// Defines an entry point of the runtime and one of the driver, which take the same parameters and return the same.
#define PTXI_TWINS(inRuntime, inDriver, parameters, ...)                                                               \
  PTXI_ENTRY Code inRuntime parameters { return __VA_ARGS__; }                                                         \
  PTXI_ENTRY Code inDriver parameters { return __VA_ARGS__; }

namespace ptxi::cuda {

/// Whether a call goes on once a kernel has faulted.
enum class AfterFault : std::uint8_t { Fails, Works };

using Work = llvm::function_ref<void(Device&)>;

/// Otherwise it is in the driver.
inline bool isInRuntime(std::string_view entry) { return entry.starts_with("cuda") || entry.starts_with("__cuda"); }

/// Does the work under the one lock, and turns what it throws into a code and a message. The runtime starts by itself,
/// and keeps a failure as the thread's last error; the driver needs cuInit and a context. The name of the entry point
/// tells them apart, so a function between it and this must pass that on.
Code call(Work work, AfterFault afterFault = AfterFault::Fails, const char* entry = __builtin_FUNCTION());

/// The same for work that needs no context, and goes on after a fault.
Code query(Work work, const char* entry = __builtin_FUNCTION());

/// A query about the device with that number.
Code askDevice(int number, Work work, const char* entry = __builtin_FUNCTION());

/// For what happens before there is a device.
std::unique_lock<std::recursive_mutex> lockEntryPoints();

void initialiseDriver();
Code& lastError();

/// As Device::finish, if there is a device. The caller holds the lock.
void finishDevice(bool wasStopped);

/// An entry point's name without its version, for naming buffers.
inline std::string_view originOf(std::string_view entry) { return entry.substr(0, entry.find('_')); }

/// Where an entry point leaves a result.
template <class T>
using Out = T*;

/// Stores a result for the caller.
template <class T, class Value>
void put(T* place, const Value& value) {
  require(place != nullptr);
  *place = static_cast<T>(value);
}

/// The same where the caller need not want it.
template <class T, class Value>
void offer(T* place, const Value& value) {
  if (place != nullptr)
    put(place, value);
}

/// A cudaHostNodeParams.
struct HostFunction {
  void (*function)(void*);
  void* data;

  void operator()() const { function(data); }
  /// Throws Failure.
  runtime::HostCall action() const {
    require(function != nullptr);
    return {*this};
  }
};

/// A CUmemorytype.
enum MemoryType : std::uint8_t { kHostMemory = 1, kDeviceMemory = 2, kArrayMemory = 3 };

/// A cudaPitchedPtr.
struct PitchedPointer {
  Address address;
  std::size_t pitch;
  std::size_t width;
  std::size_t height;

  Pitched at(Extent position) const {
    return {address + (position.depth * height + position.height) * pitch + position.width, pitch, pitch * height};
  }
};

} // namespace ptxi::cuda
