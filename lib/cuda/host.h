#pragma once

#include "runtime/context.h"

namespace ptxi::cuda {

/// Versions as CUDA numbers them. The driver claims to be the newer.
inline constexpr int kLastCuda12 = 12090;
inline constexpr int kCuda13 = 13000;

/// Between the simulated device and the user: what the options say, and where the messages go.
class Host {
public:
  virtual ~Host() = default;

  /// `fallback` suits the program's own code.
  virtual arch::Arch arch(const arch::Arch& fallback) const = 0;
  virtual runtime::Policy policy() const = 0;
  virtual bool tracksDefinedness() const = 0;
  /// That of the runtime which the program was linked with.
  virtual int runtimeVersion() const = 0;

  /// Runs a launch and reports its findings. Its printf text goes to `print`.
  virtual schedule::Outcome run(runtime::Context& context, lower::Program& program, const schedule::Launch& launch,
                                std::function<void(std::string_view)> print) = 0;
  /// A finding outside any launch.
  virtual void report(const findings::Finding& finding) = 0;
  virtual void warn(const Diagnostic& diagnostic) = 0;
  /// ptxi cannot do what the program asked for.
  virtual void fail(const Error& error) = 0;
};

/// Whoever makes a library of the entry points defines it.
Host& host();

} // namespace ptxi::cuda
