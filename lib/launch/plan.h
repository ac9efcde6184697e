#pragma once

#include "launch/spec.h"
#include "schedule/launch.h"

namespace ptxi::launch {

/// A launch with nothing left open, checked against its kernel. It can be loaded any number of times.
struct Plan {
  std::shared_ptr<const ir::Module> module;
  /// Without arguments: buffers have no address yet.
  schedule::Launch launch;
  std::vector<Argument> arguments;
  std::vector<Argument> symbols;
  /// What was chosen because nobody gave it. The last arguments are as `parseArgument` reads them.
  std::vector<std::string> defaultArguments;
  bool hasDefaultSharedBytes = false;

  bool hasDefaults() const { return hasDefaultSharedBytes || !defaultArguments.empty(); }
  const ir::Function& kernel() const { return module->functions[launch.kernel]; }
};

/// Throws Error.
Plan makePlan(std::shared_ptr<const ir::Module> module, Spec spec);

/// A word as it must be typed in a POSIX shell.
std::string shellWord(std::string_view word);

} // namespace ptxi::launch
