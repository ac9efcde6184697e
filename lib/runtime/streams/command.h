#pragma once

// The work that a stream or a graph can hold.

#include "runtime/context.h"
#include "runtime/streams/transfer.h"

#include <variant>

namespace ptxi::runtime {

class Graph;
struct Work;

/// A command that has been issued. It can be waited for.
using Ticket = std::shared_ptr<Work>;

struct Event {
  /// Where it was last recorded; null before that.
  Ticket record;
};

/// It does nothing, but other commands can be ordered by it.
struct Marker {};

struct KernelLaunch {
  LoadedModule module;
  schedule::Launch launch;
  /// Its blocks may wait for each other at a barrier of the whole grid.
  bool cooperative = false;
  /// In a stream, it may begin before the kernel ahead of it has ended.
  bool overlapsPredecessor = false;
  /// What the program calls the kernel.
  const void* handle = nullptr;
};

struct Copy {
  Pitched to;
  Pitched from;
  Extent extent;
  /// Owns the bytes at `from`, if they were taken from the program when the copy was issued.
  std::shared_ptr<const std::vector<std::uint8_t>> staged;
};

struct Fill {
  Block to;
  std::vector<std::uint8_t> pattern;
  /// It sets a flag that others poll, and publishes all that is ordered before it.
  bool signals = false;
};

/// Holds its stream up until a word of memory passes a test.
struct WaitValue {
  Block word;
  std::function<bool(std::uint64_t)> test;
};

/// Work of the device that the host computes, as for a library that ptxi stands in for.
struct Computation {
  std::string name; ///< For findings: "cublasSgemm".
  std::vector<Block> reads;
  std::vector<Block> writes;
  /// May throw BadBlock or Error.
  std::function<void(Context&)> run;
};

/// A function of the program. It runs on a thread of its own, without the queue's lock.
struct HostCall {
  std::function<void()> run;
  bool runsAfterFault = false;
};

/// The beginning or the end of memory whose life is ordered by streams. Either one counts as a write to all of it.
struct Lifetime {
  enum class Change : std::uint8_t { Allocate, Free };

  Change change = Change::Allocate;
  Address address = 0;
  std::uint64_t size = 0;
  /// Makes the change, unless it was made when the command was issued. May throw Error.
  std::function<void()> apply;
};

struct RecordEvent {
  std::shared_ptr<Event> event;
};

struct WaitEvent {
  std::shared_ptr<Event> event;
};

struct Subgraph {
  std::shared_ptr<Graph> graph;
};

/// Runs graphs according to a 32-bit value that kernels set.
struct Conditional {
  enum class Kind : std::uint8_t {
    If,     ///< The first body unless the value is 0, and otherwise the second if there is one.
    While,  ///< The body until the value is 0.
    Switch, ///< The body whose index is the value, if there is one.
  };

  Kind kind = Kind::If;
  std::shared_ptr<machine::Region> value;
  std::vector<std::shared_ptr<Graph>> bodies;
};

using Action = std::variant<Marker, KernelLaunch, Copy, Fill, WaitValue, Computation, HostCall, Lifetime, RecordEvent,
                            WaitEvent, Subgraph, Conditional>;

struct Command {
  Action action;
  /// The program's call that made it; null if nobody needs to know.
  std::shared_ptr<const CallSite> site;
};

} // namespace ptxi::runtime
