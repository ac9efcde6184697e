#pragma once

// Traces as self-contained HTML pages.

#include "trace/diff/verdict.h"

namespace ptxi::trace {

struct PageOptions {
  Selection selection;
  /// Later steps are left out, which the page says.
  std::uint64_t stepLimit = 250'000;
  /// So are those before this one, counted from 1 over the whole trace.
  std::uint64_t firstStep = 0;
};

struct Page {
  std::string html;
  std::uint64_t stepsLeftOut = 0;
  /// It would have had no room for the findings, so it shows only their blocks.
  bool narrowedToFindings = false;
};

/// Draws the trace in a file, or on standard input for "-". Throws Error.
Page drawTrace(const std::string& path, const PageOptions& options = {});

/// Draws two traces around the difference that the verdict tells of. It reads the files again. Throws Error.
Page drawDifference(const Verdict& verdict, const std::array<std::string, 2>& paths);

} // namespace ptxi::trace
