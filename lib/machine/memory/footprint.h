#pragma once

#include "machine/memory/region.h"
#include "support/lane_mask.h"

#include <algorithm>
#include <array>
#include <vector>

namespace ptxi::machine {

enum class AccessKind : std::uint8_t { Load, Store, Atomic };
/// Volatile is relaxed at system scope.
enum class Order : std::uint8_t { Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease, SequentiallyConsistent };
enum class Scope : std::uint8_t { Block, Cluster, Device, System };
enum class Proxy : std::uint8_t { Generic, Async, TensorMap, Alias };

/// How an instruction touches memory, the same for all lanes.
struct Access {
  std::uint32_t size = 0; ///< In bytes, for each lane.
  AccessKind kind = AccessKind::Load;
  ir::Space space = ir::Space::Generic; ///< As the instruction names it.
  Order order = Order::Weak;
  Scope scope = Scope::Device;
};

/// The lanes of an access that fall into one region. All are in bounds and aligned.
struct Footprint {
  /// The offsets of the other lanes are in bounds too, but mean nothing.
  alignas(32) std::array<std::uint32_t, kWarpSize> offsets;
  LaneMask lanes;
  /// Each of `lanes` is `size` bytes after the lane before it, whether or not that one takes part.
  bool contiguous;
  /// All of `lanes` have one address.
  bool uniform;
  /// The whole warp takes part, and within each quarter of it the addresses are evenly spaced: `size` apart, or equal.
  bool inQuarters;
  Region* region;
  /// What the offsets count from, in the region's bytes and in its definedness, which may be null.
  std::uint8_t* bytes;
  std::uint8_t* defined;
  /// The offset of `bytes` within the region; 0 unless the region is larger than 2 GiB.
  std::uint64_t origin;
  /// In local memory, the distance between one lane's copy and the next. The offsets include it.
  std::uint32_t laneStride;
  /// The generic address of the region.
  Address base;

  std::uint64_t offsetInRegion(unsigned lane) const { return origin + offsets[lane] - lane * laneStride; }
  Address address(unsigned lane) const { return base + offsetInRegion(lane); }
  std::uint8_t* bytesOf(unsigned lane) const { return bytes + offsets[lane]; }

  /// Replaces `copy` with `size` bytes of each lane, one lane after the other.
  void copyBytes(std::uint32_t size, std::vector<std::uint8_t>& copy) const {
    copy.clear();
    for (const unsigned lane : Lanes(lanes))
      copy.insert(copy.end(), bytesOf(lane), bytesOf(lane) + size);
  }
  /// Whether memory still holds such a copy.
  bool holds(std::uint32_t size, std::span<const std::uint8_t> copy) const {
    for (const unsigned lane : Lanes(lanes)) {
      if (!std::equal(bytesOf(lane), bytesOf(lane) + size, copy.begin()))
        return false;
      copy = copy.subspan(size);
    }
    return true;
  }
};

} // namespace ptxi::machine
