#pragma once

#include "runtime/context.h"

namespace ptxi::runtime {

/// A kernel's body, which finds ready: %t, its thread's number in the grid; %out, the buffer; %mine, the address of
/// word %t of it; and the registers %r0-9, %a0-3 (64 bits) and %p0-3.
struct KernelText {
  std::string body;
  std::string declarations; ///< At module scope.
  std::string target = "sm_90";
  unsigned threads = 32;
  unsigned blocks = 1;
  schedule::RunOptions options;
  /// Changes the target's rules.
  std::function<void(arch::Arch&)> amend;
};

struct KernelRun {
  schedule::Outcome outcome;
  std::vector<std::uint32_t> out; ///< A word for each thread, zero at first.

  /// "error: data-race, warning: member-mask", or "clean".
  std::string verdict() const;
  /// All findings and diagnostics as the user reads them.
  std::string text() const;
};

KernelRun runKernel(const KernelText& kernel);

/// `f(0)` to `f(count - 1)`.
template <class F>
std::vector<std::uint32_t> tabulated(unsigned count, F f) {
  std::vector<std::uint32_t> values;
  for (unsigned i = 0; i < count; ++i)
    values.push_back(f(i));
  return values;
}

} // namespace ptxi::runtime
