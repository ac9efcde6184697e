#pragma once

#include "launch/plan.h"
#include "ptxi/options/options.h"

namespace ptxi::cli {

/// The options that say what to launch.
class LaunchOptions {
public:
  /// Paths in the options start from `folder`.
  explicit LaunchOptions(std::string folder = "") : folder_(std::move(folder)) {}

  void declare(OptionTable& options);
  /// The launch file, overridden by the other options.
  launch::Spec spec() const;

private:
  std::string folder_;
  launch::Spec file_;
  launch::Spec given_;
};

/// Tells of the defaults that the plan has chosen, as the options that would give them.
std::vector<Diagnostic> notesOnDefaults(const launch::Plan& plan);

} // namespace ptxi::cli
