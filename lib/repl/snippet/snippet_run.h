#pragma once

#include "repl/console.h"
#include "repl/snippet/fitting.h"
#include "repl/snippet/mirrors.h"
#include "repl/state/history.h"
#include "runtime/policy.h"

namespace ptxi::repl {

/// What running code needs besides the state.
struct Environment {
  Console& console;
  schedule::RunOptions options;
  runtime::Policy policy;
  /// More input may follow: the label that a branch names, or code that builds on the results.
  bool isDialogue = true;
  /// The warp whose lanes JSON shows, and in which :why counts lanes.
  unsigned warp = 0;
  /// Values refer to these by their index.
  std::vector<std::unique_ptr<History>> histories;
  bool mayCompile = true;
  Mirrors mirrors;

  /// An unrolled loop or a second attempt would repeat a remark; `shown` is cleared for each input.
  void showOnce(const Diagnostic& remark);
  std::set<std::string> shown;
};

/// A snippet that has run, with what it began and ended with.
struct SnippetRun {
  paste::Paste paste;
  Fitted fitted;
  std::size_t history = 0;
  unsigned threads = 0;
  std::vector<Scope> scopesBefore; ///< Their declarations alone.
  Buffers buffersBefore;
  Buffers buffersAfter;
  /// By register: what the snippet wrote and that can still be named.
  std::map<std::uint32_t, Value> results;
};

/// Runs the statements of a paste, and shows what they changed. Returns false if the run did not complete, and then
/// `state` must be dropped; so it must after an Error.
bool runSnippet(State& state, paste::Paste paste, Environment& environment);

/// Shows a launch's findings, and why it ended early if it did. Returns whether it completed.
bool reportOutcome(const schedule::Outcome& outcome, const arch::Arch& arch, Console& console);

} // namespace ptxi::repl
