#pragma once

#include "launch/data/buffer.h"
#include "launch/plan.h"
#include "runtime/context.h"

namespace ptxi::launch {

/// A plan loaded into a context of its own, with every buffer filled.
class Instance {
public:
  /// Throws Error.
  Instance(const Plan& plan, const arch::Arch& arch, const runtime::Policy& policy = {});

  /// Throws Error if the launch cannot begin.
  schedule::Outcome run(const schedule::RunOptions& options);

  const arch::Arch& arch() const { return context_.arch(); }
  const schedule::Launch& launch() const { return launch_; }
  lower::Program& program() const { return *program_; }

  /// The buffers in the order of the arguments, then the module's .global variables.
  const std::vector<BufferView>& buffers() const { return buffers_; }
  /// Throws an Error that suggests a name.
  const BufferView& buffer(std::string_view name) const;

private:
  void addVariables();

  runtime::Context context_;
  runtime::LoadedModule program_;
  std::vector<runtime::Allocation> allocations_;
  schedule::Launch launch_;
  std::vector<BufferView> buffers_;
};

} // namespace ptxi::launch
