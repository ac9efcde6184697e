#pragma once

#include "trace/diff/verdict.h"
#include "trace/format/reader.h"
#include "trace/values.h"

namespace ptxi::trace {

struct CompareOptions {
  By by = By::Step;
  Tolerance tolerance;
  /// How many of the thread's latest steps explain a difference, besides those that made the operands.
  unsigned context = 5;
};

class Comparer;

/// Compares the events that it is given, as they come, with a stored trace.
///
/// Any function throws an Error if the stored trace is damaged, or if the two cannot be compared in that way.
class Comparison final : public Sink {
public:
  /// `name` is what the verdict calls the events given; they are its second side.
  Comparison(Reader& reference, std::string name, const CompareOptions& options);
  ~Comparison() override;

  void write(const Event& event) override;

  /// After the End event.
  Verdict finish();

private:
  Reader& reference_;
  std::string name_;
  CompareOptions options_;
  std::unique_ptr<Comparer> comparer_;
};

/// Compares two traces, and reads both to their ends.
Verdict compare(Reader& a, Reader& b, const CompareOptions& options);

/// The same for files; by result, it reads them again to tell how each last writer got there.
Verdict compareFiles(const std::string& a, const std::string& b, const CompareOptions& options);

} // namespace ptxi::trace
