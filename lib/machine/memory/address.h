#pragma once

#include "ir/type.h"

namespace ptxi::machine {

/// Addresses are synthetic and the same on every run. Shared, local, const and param addresses have 32 bits, and each
/// of those spaces has a window among the generic addresses. Every other generic address is a global one.
using Address = std::uint64_t;

inline constexpr Address kWindowSize = Address{1} << 32;
inline constexpr Address kSharedWindow = 0x1000'0000'0000;
inline constexpr Address kLocalWindow = 0x1100'0000'0000;
inline constexpr Address kConstWindow = 0x1200'0000'0000;
inline constexpr Address kParamWindow = 0x1300'0000'0000;
inline constexpr Address kFunctionBase = 0x1400'0000'0000;
inline constexpr Address kGlobalBase = 0x2000'0000'0000;
/// Addresses from here up to kGlobalEnd are for ranges that a program reserves first and fills later.
inline constexpr Address kReservationBase = 0x2600'0000'0000;
/// With an unlimited stack, Linux maps the host's own memory from 0x2aaa'aaaa'a000 upwards.
inline constexpr Address kGlobalEnd = 0x2a00'0000'0000;

/// As on Hopper, a shared address holds the rank of its block within the cluster from this bit up.
inline constexpr unsigned kClusterRankShift = 24;
inline constexpr Address kSharedOffsetMask = (Address{1} << kClusterRankShift) - 1;

/// The same place in another block of the cluster, for a shared or a generic address.
constexpr Address inBlockOfRank(Address address, std::uint8_t rank) {
  return (address & ~(kWindowSize - 1 - kSharedOffsetMask)) | Address{rank} << kClusterRankShift;
}

/// A kernel's parameters lie below the stack, so that a .param address tells which of the two it means.
inline constexpr Address kKernelParameterBase = 0x1000;
inline constexpr Address kStackBase = 0x100'0000;

inline constexpr Address kFunctionStride = 16;
constexpr Address addressOfFunction(std::uint32_t index) { return kFunctionBase + index * kFunctionStride; }

/// What turns an address in `space` into a generic one.
constexpr Address windowOf(ir::Space space) {
  switch (space) {
  case ir::Space::Shared:
  case ir::Space::SharedCluster: return kSharedWindow;
  case ir::Space::Local: return kLocalWindow;
  case ir::Space::Const: return kConstWindow;
  case ir::Space::Param: return kParamWindow;
  default: return 0;
  }
}

constexpr bool hasShortAddresses(ir::Space space) {
  using enum ir::Space;
  return space == Shared || space == SharedCluster || space == Local || space == Const || space == Param;
}

/// The space in whose window a generic address lies.
constexpr ir::Space spaceOf(Address generic) {
  switch (generic & ~(kWindowSize - 1)) {
  case kSharedWindow: return ir::Space::Shared;
  case kLocalWindow: return ir::Space::Local;
  case kConstWindow: return ir::Space::Const;
  case kParamWindow: return ir::Space::Param;
  default: return ir::Space::Global;
  }
}

constexpr std::uint64_t alignUp(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace ptxi::machine
