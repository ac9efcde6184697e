#pragma once

#include "schedule/execution.h"

namespace ptxi::runtime {

inline constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{4} << 30;

/// A launch that can pause, with the checkers that watch it.
class Run {
public:
  Run(lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options, std::uint64_t id);

  schedule::Execution* operator->() { return &execution_; }

private:
  std::vector<std::unique_ptr<machine::Observer>> checkers_;
  schedule::Execution execution_;
};

/// A simulated device: its rules, its memory and the modules loaded into it. The command line, the REPL, the CUDA
/// stand-ins and the tests all go through this.
///
///     Session session(arch::archFor(module->target));
///     lower::Program& program = session.load(module);
///     machine::Region& out = session.memory().allocate({"out", 128});
///     schedule::Outcome outcome = session.run(program, {.kernel = findKernel(*module), .arguments =
///     {argument(out.base)}});
class Session {
public:
  explicit Session(arch::Arch arch, std::uint64_t memoryLimit = kDefaultMemoryLimit);

  const arch::Arch& arch() const { return arch_; }
  machine::GlobalMemory& memory() { return memory_; }

  /// The program lives as long as the session.
  lower::Program& load(std::shared_ptr<const ir::Module> module, const lower::Imports& imports = {});

  /// Runs a launch to its end, with the checkers that `options.checks` asks for. Throws Error if it cannot begin.
  schedule::Outcome run(lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options = {});
  /// The same for a launch that an observer may pause; nothing has run yet.
  std::unique_ptr<Run> start(lower::Program& program, const schedule::Launch& launch,
                             schedule::RunOptions options = {});

private:
  arch::Arch arch_;
  machine::GlobalMemory memory_;
  std::deque<lower::Program> programs_;
  std::uint64_t launches_ = 0;
};

/// The index of the kernel with that name: mangled, demangled, or demangled without its parameters. With no name, of
/// the only kernel. Throws Error, which lists the kernels.
std::uint32_t findKernel(const ir::Module& module, std::string_view name = {});

/// A value as the bytes of a parameter.
template <class T>
std::vector<std::uint8_t> argument(const T& value) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

} // namespace ptxi::runtime
