#pragma once

#include "launch/spec.h"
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

} // namespace ptxi::cli
