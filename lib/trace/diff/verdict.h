#pragma once

#include "trace/event.h"

namespace ptxi::trace {

/// What has to be the same in two traces.
enum class By : std::uint8_t {
  Step,   ///< Every event, in the same order.
  Thread, ///< What each thread did, however the threads were interleaved.
  Result, ///< The final buffers, and the printf lines in any order.
};

/// In the order of By.
inline constexpr std::array<std::string_view, 3> kByNames = {"step", "thread", "result"};
inline std::string_view nameOf(By by) { return kByNames[static_cast<std::size_t>(by)]; }

struct Thread {
  ir::Dim3 block;
  ir::Dim3 position; ///< In its block.
  unsigned warp = 0;
  unsigned lane = 0;

  static Thread of(const Launch& launch, const Site& site, unsigned lane);
  bool operator==(const Thread&) const = default;
};

/// A step or another event, as one thread saw it.
struct Moment {
  std::string file;
  unsigned line = 0;
  std::string source;
  std::string instruction; ///< Empty for an event that is no step.
  std::string effects;
};

/// What one trace has at a difference.
struct Side {
  std::string trace;
  std::optional<Thread> thread;
  Moment at;
  std::string value;           ///< The bits that differ, in hex, where it is bits that differ.
  std::vector<Moment> history; ///< The thread's earlier steps, oldest first.
  std::uint64_t step = 0;      ///< Its number in a trace that was read, from 1; else 0.
};

struct Difference {
  /// "launch", "event", "instruction", "lanes", "value", "access", "buffer" or "printf".
  std::string kind;
  std::string message;
  std::array<Side, 2> sides;
};

struct Verdict {
  By by = By::Step;
  std::optional<Difference> difference;
  std::string compared; ///< How much was found equal: "96 steps".
  std::vector<std::string> notes;
};

/// For people. It ends in a newline, and cannot steer a terminal.
std::string render(const Verdict& verdict, bool colour = false);
/// One line of JSON, with its newline.
std::string toJson(const Verdict& verdict);

} // namespace ptxi::trace
