#pragma once

#include "runtime/order/access_set.h"
#include "runtime/order/vector_clock.h"
#include "runtime/streams/command.h"

namespace ptxi::runtime {

/// A command as the checks remember it. A launch that stalls makes one of these for each stretch that it runs.
struct Operation {
  std::string what;   ///< "the copy", "the launch of 'k'".
  std::string stream; ///< "stream 2". Empty among a grid and its descendants.
  std::shared_ptr<const CallSite> site;
  /// For a launch, the module that holds its instructions, and the kernel's name.
  LoadedModule module;
  std::string kernel;
  std::optional<Lifetime::Change> lifetime;
  /// It is a launch that has waited for others, which may therefore watch and set its flags while it runs.
  bool stalled = false;

  Epoch epoch;
  /// What a command that reads one of its flags is ordered after.
  VectorClock published;
};

/// One side of a conflict.
struct Party {
  std::shared_ptr<const Operation> operation;
  AccessClass kind;
  const machine::Op* op = nullptr; ///< Null if it is no launch, or several lines made the accesses.
};

/// Two unordered commands' accesses to one allocation.
struct Conflict {
  Party earlier;
  Party later;
  const machine::Region* region = nullptr; ///< Null for pageable memory of the host.
  Address first = 0;
  Address last = 0;
  std::uint64_t bytes = 0;
  /// A programmatic dependency would have ordered them, had the later one waited.
  bool lacksWait = false;
};

/// What a command's accesses are ordered after.
struct Ordering {
  VectorClock clock;
  /// For those before a griddepcontrol.wait.
  VectorClock earlyClock;
};

/// For each byte, the accesses that a later command may still be unordered with.
class History {
public:
  explicit History(const machine::GlobalMemory& memory) : memory_(memory) {}

  /// Joins into the clocks what the command learns from the flags that it has read.
  void acquire(std::span<const PageAccesses> accesses, Ordering& ordering) const;
  std::vector<Conflict> conflicts(const std::shared_ptr<const Operation>& operation,
                                  std::span<const PageAccesses> accesses, const Ordering& ordering) const;
  /// The accesses replace those of their class that they are ordered after.
  void add(const std::shared_ptr<const Operation>& operation, std::vector<PageAccesses> accesses,
           const VectorClock& clock);

  /// Drops what every later command will be ordered after. The work is spread over calls.
  void forget(const VectorClock& known);
  void clear();

private:
  struct Entry {
    std::shared_ptr<const Operation> operation;
    PageAccesses accesses;
  };

  std::span<const Entry> entriesOn(Address page) const;

  const machine::GlobalMemory& memory_;
  std::unordered_map<Address, std::vector<Entry>> pages_;
  std::size_t pagesAfterForgetting_ = 0;
};

} // namespace ptxi::runtime
