#pragma once

#include "ptxi/options/options.h"
#include "ptxi/outputs.h"
#include "runtime/tracer.h"

namespace ptxi::cli {

/// `--trace`, `--expect` and `--profile`, and what they print.
class Tracing {
public:
  void declare(OptionTable& options);

  bool records() const { return !tracePath_.empty() || !goldenPath_.empty(); }
  bool profiles() const { return request_.profile; }
  /// Whether a trace goes to standard output, where nothing else may then be printed.
  bool takesStandardOutput() const { return tracePath_ == "-" || (update_ && goldenPath_ == "-"); }

  /// Opens the files. Throws Error, also if the options make no sense together.
  void open(Outputs& outputs);
  /// Adds the observers that the options ask for. Several launches may share them.
  void watch(schedule::RunOptions& options, trace::BufferTypes types = {}) {
    tracer_->watch(options, std::move(types));
  }
  runtime::Tracer& tracer() { return *tracer_; }

  /// Prints the profile; to standard error if standard output is `reserved`.
  void showProfile(bool reserved) const;
  /// Completes the files, and shows how the run compares with the golden trace. Throws Error.
  Status finish(schedule::Outcome::End end);

private:
  void checkOptions() const;

  std::string tracePath_;
  std::string goldenPath_;
  bool update_ = false;
  runtime::TraceRequest request_;
  std::unique_ptr<runtime::Tracer> tracer_; ///< Null until `open`.
};

} // namespace ptxi::cli
