#pragma once

#include "ptxi/options/execution_options.h"
#include "repl/repl.h"

namespace ptxi::cli {

/// Connects the dialogue to standard output and standard error.
class ReplHost : public repl::Host {
public:
  void print(std::string_view text) override;
  void show(const Diagnostic& diagnostic) override;
  unsigned width() const override;
  launch::Spec parseLaunch(const ir::Module& module, std::span<const std::string> words) const override;
  void onOutcome(const schedule::Outcome& outcome, const arch::Arch& arch) override;
  void onPlan(const launch::Plan& plan) override;
};

/// For one of the architectures that the options name, or for none.
repl::Settings replSettings(const ExecutionOptions& execution, const launch::ArchChoice* arch);

} // namespace ptxi::cli
