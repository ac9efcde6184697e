#pragma once

#include <cstdint>
#include <set>

namespace ptxi::machine {

/// What the addresses of a kernel's writes to global memory may be made from.
struct WriteSources {
  /// Some address comes from memory or from a call, so the kernel may write anywhere.
  bool unknown = true;
  /// Some address is made from that of a global variable.
  bool variables = false;
  /// A parameter by its position, and the offset of an aligned 64-bit word in it.
  std::set<std::pair<std::size_t, std::uint64_t>> parameters;
};

/// What a kernel asks of the machine and of its checkers, judged from the instructions that it can reach.
struct Needs {
  bool asyncWork = false;
  bool groupProducts = false;
  bool tensorMemory = false;
  bool tensorMemoryFences = false;
  /// It has mbarriers, or barriers with a thread count.
  bool phasedBarriers = false;
  /// It changes the number of registers that its warps may use.
  bool registerLimits = false;
  /// Tensor cores add floats narrower than .f64, which each architecture rounds in its own way.
  bool floatTensorSums = false;
  /// It calls the device runtime, through which kernels launch kernels.
  bool deviceRuntime = false;
};

} // namespace ptxi::machine
