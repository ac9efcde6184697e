#pragma once

#include "explore/explorer.h"
#include "runtime/kernel_names.h"
#include "runtime/ledger.h"
#include "runtime/policy.h"
#include "runtime/selection.h"
#include "schedule/execution.h"

namespace ptxi::runtime {

class Context;

struct FreeRegion {
  Context* context = nullptr;
  void operator()(machine::Region* region) const;
};

/// Global memory that is freed with its handle, which must not outlive the context.
using Allocation = std::unique_ptr<machine::Region, FreeRegion>;

/// A module in a context. Its variables are freed with the last handle, which must not outlive the context.
using LoadedModule = std::shared_ptr<lower::Program>;

/// A launch that has begun, with the checkers that watch it.
class ActiveLaunch {
public:
  ActiveLaunch(Context& context, lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options);
  ActiveLaunch(const ActiveLaunch&) = delete;
  ActiveLaunch& operator=(const ActiveLaunch&) = delete;
  ~ActiveLaunch();

  /// Returns true once the launch has ended, and false if it has paused.
  bool resume();
  /// What has happened so far, with the policy applied to the findings.
  schedule::Outcome outcome();
  const schedule::Execution& execution() const { return execution_; }
  /// As Execution::abandon.
  void abandon() { execution_.abandon(); }
  /// False if the policy leaves this launch unchecked.
  bool isChecked() const { return record_.checked; }

private:
  /// Runs the grids that the kernel has launched, and adds what happens in them to the outcome.
  void runChildren();

  Context& context_;
  lower::Program& program_;
  LaunchRecord record_;
  schedule::RunOptions options_;
  /// As findings name the launch.
  std::uint64_t number_;
  std::optional<UncheckedWrites> uncheckedWrites_;
  std::vector<std::unique_ptr<machine::Observer>> checkers_;
  explore::Explorer explorer_;
  schedule::Execution execution_;
  bool begun_ = false;
  /// What was handed out during a pause cannot be taken back.
  bool showedFindings_ = false;
  /// Once the launch has ended.
  std::optional<schedule::Outcome> outcome_;
};

/// The memory and the modules of a simulated GPU, and the one path by which kernels are launched on it.
///
///     Context context(defaultArchFor(*module));
///     const LoadedModule program = context.load(module);
///     const Allocation out = context.allocate({"out", 128});
///     context.launch(*program, {.kernel = findKernel(*module), .arguments = {argument(out->base)}});
class Context {
public:
  explicit Context(arch::Arch arch, Policy policy = {});

  const arch::Arch& arch() const { return arch_; }
  const Policy& policy() const { return policy_; }
  /// Changes all of the policy but the memory limit. No launch may be in progress.
  void setPolicy(Policy policy);
  machine::GlobalMemory& memory() { return memory_; }
  /// Sets how much the device's malloc may hand out.
  void resizeHeap(std::uint32_t bytes) { arch_.heapBytes = bytes; }

  /// Throws Error at the memory limit.
  [[nodiscard]] Allocation allocate(const machine::GlobalMemory::Request& request);
  /// Lets kernels use memory of the host, at its own address unless `base` gives another.
  [[nodiscard]] Allocation adopt(std::string name, std::span<std::uint8_t> hostBytes,
                                 std::optional<machine::Address> base = {});
  /// The imported regions stay the caller's. Throws Error if the variables do not fit.
  [[nodiscard]] LoadedModule load(std::shared_ptr<const ir::Module> module, const lower::Imports& imports = {});

  /// Runs a launch to its end. Throws Error if it cannot begin.
  schedule::Outcome launch(lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options = {});
  /// Prepares a launch that may pause; nothing has run yet. Throws Error if it cannot begin.
  std::unique_ptr<ActiveLaunch> start(lower::Program& program, const schedule::Launch& launch,
                                      schedule::RunOptions options = {});

private:
  friend FreeRegion;
  friend ActiveLaunch;

  /// Counts a launch, and decides whether it is checked.
  LaunchRecord recordOf(const lower::Program& program, const schedule::Launch& launch,
                        const schedule::RunOptions& options);
  void forgetOldRegions();

  arch::Arch arch_;
  Policy policy_;
  machine::GlobalMemory memory_;
  LaunchSelection selection_;
  std::uint64_t launches_ = 0;
  unsigned activeLaunches_ = 0;
};

/// A value as the bytes of a parameter.
template <class T>
std::vector<std::uint8_t> argument(const T& value) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

} // namespace ptxi::runtime
