#pragma once

#include "machine/warp/warp.h"

// The functions that the driver links into a kernel.
namespace ptxi::isa {

/// One lane's call.
struct RuntimeCall {
  machine::Warp& warp;
  const machine::Op& op;
  unsigned lane;
  std::array<std::uint64_t, 6> arguments{};
  /// A dim3 is too long for `arguments`, so its z is here.
  std::array<std::uint32_t, 6> depths{};

  ir::Dim3 extent(std::size_t argument) const {
    return {static_cast<std::uint32_t>(arguments[argument]), static_cast<std::uint32_t>(arguments[argument] >> 32),
            depths[argument]};
  }
};

struct RuntimeFunction {
  std::string_view name;
  std::uint64_t (*run)(const RuntimeCall& call);
  bool ordersBlocks = false; ///< As in Semantics.
};

/// Null if there is none.
const RuntimeFunction* runtimeFunctionNamed(std::string_view name);

} // namespace ptxi::isa
