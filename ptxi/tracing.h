#pragma once

#include "ptxi/options/options.h"
#include "ptxi/outputs.h"
#include "trace/diff/compare.h"
#include "trace/profile/profiler.h"
#include "trace/recorder.h"
#include "trace/writer.h"

namespace ptxi::cli {

/// `--trace`, `--expect` and `--profile`. As a Sink, it passes a trace to the files and the comparison that they ask
/// for.
class Tracing final : public trace::Sink {
public:
  void declare(OptionTable& options);

  bool records() const { return !tracePath_.empty() || !goldenPath_.empty(); }
  bool profiles() const { return profile_; }
  /// Then nothing else may be printed there.
  bool takesStandardOutput() const { return tracePath_ == "-" || (update_ && goldenPath_ == "-"); }
  const trace::Selection& selection() const { return selection_; }

  /// Opens the files. Throws Error, also if the options make no sense together.
  void open(Outputs& outputs);
  /// Adds the observers that the options ask for. Several launches may share them.
  void watch(schedule::RunOptions& options, trace::BufferTypes types = {});
  void write(const trace::Event& event) override;

  /// Prints the profile; to standard error if standard output is `reserved`.
  void showProfile(bool reserved) const;
  /// Completes the files, and shows how the run compares with the golden trace. Throws Error.
  Status finish(schedule::Outcome::End end);

private:
  void checkOptions() const;
  Status showVerdict();

  std::string tracePath_;
  std::string goldenPath_;
  bool update_ = false;
  bool profile_ = false;
  trace::Selection selection_;
  trace::CompareOptions compare_;

  OutputFile* traceFile_ = nullptr;
  OutputFile* goldenFile_ = nullptr;
  std::optional<trace::Writer> writer_;
  std::optional<trace::Reader> golden_;
  std::optional<trace::Comparison> comparison_;
  std::optional<trace::Recorder> recorder_;
  trace::Profiler profiler_;
  std::exception_ptr failure_;
  bool hasStep_ = false;
  bool ended_ = false; ///< Whether the End event has come.
};

} // namespace ptxi::cli
