#pragma once

#include "launch/files/rules.h"
#include "ptxi/options/options.h"
#include "runtime/session.h"

namespace ptxi::cli {

/// The options that say how kernels run, for every command that runs them. What nobody gave is empty.
struct ExecutionOptions {
  std::vector<launch::ArchChoice> archs;
  std::optional<findings::Checks> checks;
  bool strict = false;
  std::optional<schedule::Schedule> schedule;
  std::optional<std::uint64_t> seed;
  std::optional<unsigned> threads;
  machine::Limits limits;
  std::uint64_t memoryLimit = runtime::kDefaultMemoryLimit;

  /// --arch, --checks, --strict, --schedule, --seed and --threads. A rules file's path starts from `folder`.
  void declare(OptionTable& options, const std::string& folder = "");
  /// --max-steps, --max-call-depth and --max-memory.
  void declareLimits(OptionTable& options);

  /// Takes from `other` what was not given here.
  void fallBackOn(const ExecutionOptions& other);

  /// For a command that takes only one architecture. Throws Error.
  arch::Arch singleArch(const arch::Arch& fallback) const;
  schedule::RunOptions runOptions() const;
};

} // namespace ptxi::cli
