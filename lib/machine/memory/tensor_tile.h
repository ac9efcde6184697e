#pragma once

#include "support/lane_mask.h"

#include <array>

// Places in tensor memory, and what observers are told about them.
namespace ptxi::machine {

struct Block;

/// Tensor memory is a matrix of 32-bit cells. Each warp of a warpgroup reaches one quarter of its lanes.
inline constexpr unsigned kTensorQuarters = 4;
inline constexpr unsigned kTensorLanes = kTensorQuarters * kWarpSize;
inline constexpr unsigned kTensorColumns = 512;

struct TensorAddress {
  unsigned lane = 0;
  unsigned column = 0;

  /// The hardware ignores the top two bits, in which CuTe keeps the position of a byte.
  static constexpr TensorAddress decode(std::uint32_t bits) { return {bits >> 16 & 0x3fff, bits & 0xffff}; }
  constexpr std::uint32_t encode() const { return lane << 16 | column; }
};

/// A run of columns, in some lanes of one block's tensor memory.
struct TensorTile {
  using LaneSet = std::array<LaneMask, kTensorQuarters>;
  static constexpr LaneSet kEveryLane = {kAllLanes, kAllLanes, kAllLanes, kAllLanes};

  Block* block = nullptr;
  LaneSet lanes{};
  unsigned column = 0;
  unsigned columns = 0;

  bool operator==(const TensorTile&) const = default;
};

enum class TensorUse : std::uint8_t {
  Load,      ///< tcgen05.ld
  Store,     ///< tcgen05.st
  CoreRead,  ///< An operand of tcgen05.mma.
  CoreWrite, ///< The result of tcgen05.mma, cp or shift.
  Free,
};

constexpr bool onlyReads(TensorUse use) { return use == TensorUse::Load || use == TensorUse::CoreRead; }

/// tcgen05.wait and tcgen05.fence.
enum class TensorOrdering : std::uint8_t { WaitForLoads, WaitForStores, FenceBefore, FenceAfter };

} // namespace ptxi::machine
