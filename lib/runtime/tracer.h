#pragma once

#include "schedule/launch.h"
#include "support/files.h"
#include "trace/diff/compare.h"
#include "trace/format/trace_file.h"
#include "trace/format/writer.h"
#include "trace/profile/profiler.h"
#include "trace/recorder.h"

namespace ptxi::runtime {

struct TraceRequest {
  /// Gets the trace however the run ends.
  OutputFile* file = nullptr;
  /// Gets the trace only if the run is fit to be compared with: it completed or faulted.
  OutputFile* newGolden = nullptr;
  /// The path of a trace to compare with. Its selection applies unless the request has one.
  std::string golden;
  trace::Selection selection;
  trace::CompareOptions comparison;
  bool profile = false;
};

struct TraceResult {
  /// The selection asked for steps, and no step matched it.
  bool selectedNothing = false;
  bool wroteGolden = false;
  /// How the run compares with the golden trace, if there is one and the run was not interrupted.
  std::optional<trace::Verdict> verdict;
};

/// Records, compares and profiles one or more launches. As a Sink, it also takes the events of a run on a real GPU.
class Tracer final : public trace::Sink {
public:
  /// Throws Error if the golden trace cannot be read.
  explicit Tracer(TraceRequest request);

  const trace::Selection& selection() const { return request_.selection; }
  std::vector<trace::Profile> profiles() const { return profiler_.profiles(); }

  /// Adds the observers that the request needs.
  void watch(schedule::RunOptions& options, trace::BufferTypes types = {});
  void write(const trace::Event& event) override;
  /// Completes the files, given how the last launch ended. Throws Error.
  TraceResult finish(schedule::Outcome::End end);

private:
  bool records() const { return writer_ || comparison_; }

  TraceRequest request_;
  std::optional<trace::TraceFile> file_;
  std::optional<trace::TraceFile> newGolden_;
  std::optional<trace::Writer> writer_;
  std::optional<trace::Reader> golden_;
  std::optional<trace::Comparison> comparison_;
  std::optional<trace::Recorder> recorder_;
  trace::Profiler profiler_;
  std::exception_ptr failure_;
  bool hasStep_ = false;
  bool hasEnded_ = false;
};

} // namespace ptxi::runtime
