#pragma once

#include "runtime/policy.h"
#include "runtime/streams/supervisor.h"

namespace ptxi::cuda {

/// Versions as CUDA numbers them. The driver claims to be the newest.
inline constexpr int kLastCuda11 = 11080;
inline constexpr int kCuda12 = 12000;
inline constexpr int kLastCuda12 = 12090;
inline constexpr int kCuda13 = 13000;

/// Between the simulated device and the user: what the options say, and where the messages go.
class Host : public runtime::Supervisor {
public:
  /// `fallback` suits the program's own code.
  virtual arch::Arch arch(const arch::Arch& fallback) const = 0;
  virtual runtime::Policy policy() const = 0;
  virtual bool reportsLeaks() const = 0;
  /// That of the runtime which the program was linked with.
  virtual int runtimeVersion() const = 0;

  virtual void warn(const Diagnostic& diagnostic) = 0;
};

/// Whoever makes a library of the entry points defines it.
Host& host();

} // namespace ptxi::cuda
