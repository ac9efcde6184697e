#pragma once

#include "launch/files/rules.h"
#include "ptxi/options/options.h"
#include "runtime/policy.h"
#include "schedule/launch.h"

namespace ptxi::cli {

/// The options that say how kernels run, for every command that runs them. What nobody gave is empty.
struct ExecutionOptions {
  std::vector<launch::ArchChoice> archs;
  std::optional<findings::Checks> checks;
  std::optional<schedule::Schedule> schedule;
  std::optional<std::uint64_t> seed;
  std::optional<unsigned> threads;
  std::optional<schedule::Script> script;
  schedule::ExploreOptions explore;
  machine::Limits limits;
  runtime::Policy policy;

  /// --arch, --checks, --strict, --schedule, --seed, --replay, --explore and --threads. A rules file's path starts from
  /// `folder`.
  void declare(OptionTable& options, const std::string& folder = "");
  /// The options that begin with --max-.
  void declareLimits(OptionTable& options);

  /// Takes from `other` what was not given here.
  void fallBackOn(const ExecutionOptions& other);

  /// For a command that takes only one architecture. Throws Error.
  arch::Arch singleArch(const arch::Arch& fallback) const;
  schedule::RunOptions runOptions() const;
};

/// The options that make a run follow the script.
std::string optionsFor(const schedule::Script& script);

} // namespace ptxi::cli
