#pragma once

#include "machine/warp/warp.h"

// The functions that the driver links into a kernel.
namespace ptxi::isa {

/// One lane's call.
struct RuntimeCall {
  machine::Warp& warp;
  const machine::Op& op;
  unsigned lane;
  std::array<std::uint64_t, 5> arguments{};
};

struct RuntimeFunction {
  std::string_view name;
  std::uint64_t (*run)(const RuntimeCall& call);
  bool ordersBlocks = false; ///< As in Semantics.
};

/// Null if there is none.
const RuntimeFunction* runtimeFunctionNamed(std::string_view name);

} // namespace ptxi::isa
