#pragma once

// How a program says where memory is, and who may use it.

#include "cuda/code.h"

#include <array>
#include <span>

namespace ptxi::cuda {

/// A cudaMemLocation or a CUmemLocation.
struct MemoryLocation {
  enum Type : int { kNone, kDevice, kHost, kHostNode, kCurrentHostNode }; // NOLINT(performance-enum-size): C's size.

  Type type = kNone;
  int id = 0;

  /// Throws Failure.
  void requireValid() const {
    require(type >= kDevice && type <= kCurrentHostNode);
    require(type != kDevice || id == 0, Code::InvalidDevice);
  }
};

/// A cudaMemPoolProps.
struct PoolProperties {
  static constexpr int kPinned = 1;
  static constexpr int kManaged = 2;

  int type = 0;
  int handleTypes = 0;
  MemoryLocation location;
  void* security = nullptr;
  std::size_t maxBytes = 0;
  std::array<std::uint8_t, 56> rest{};

  /// Throws Failure or Error.
  void requireSupported() const {
    require(type == kPinned || type == kManaged);
    if (type == kPinned)
      location.requireValid();
    if (type != kPinned || location.type != MemoryLocation::kDevice)
      throw Error(Status::Unsupported,
                  "ptxi has pools and mappings of device memory only, not of host or managed memory");
  }
};

/// A CUmemAllocationProp.
struct PhysicalProperties {
  int type = 0;
  int handleTypes = 0;
  MemoryLocation location;
  std::array<std::uint64_t, 2> rest{};
};

/// A cudaMemAccessDesc.
struct MemoryAccess {
  static constexpr unsigned kRead = 1;
  static constexpr unsigned kReadAndWrite = 3;

  MemoryLocation location;
  unsigned flags = 0;
};

/// The last flags in the list, all of which must be for the device. Throws Failure.
inline unsigned accessOfDevice(const MemoryAccess* accesses, std::size_t count) {
  require(accesses != nullptr && count != 0);
  for (const MemoryAccess& access : std::span(accesses, count)) {
    access.location.requireValid();
    require(access.location.type == MemoryLocation::kDevice, Code::NotSupported);
    require(access.flags == 0 || access.flags == MemoryAccess::kRead || access.flags == MemoryAccess::kReadAndWrite);
  }
  return accesses[count - 1].flags;
}

} // namespace ptxi::cuda
