#pragma once

#include "machine/block.h"
#include "machine/chooser.h"
#include "machine/device_queue.h"
#include "machine/memory/global_memory.h"
#include "machine/observer.h"

#include <functional>

namespace ptxi::machine {

struct Limits {
  std::uint64_t stepsPerWarp = 100'000'000;
  std::uint32_t callDepth = 1024;
  /// The bytes that the race check may take for one launch. By default they follow the global memory in use.
  std::optional<std::uint64_t> raceMemory;
  /// The stack that a thread has for recursion and alloca. A CUDA program sets it; elsewhere nobody has said.
  std::optional<std::uint32_t> dynamicStackBytes;
};

struct Statistics {
  std::uint64_t warpInstructions = 0;
  /// The active lanes of each, whether or not their guard held.
  std::uint64_t threadInstructions = 0;
  std::uint64_t divergentBranches = 0;
  /// See Block::tickets.
  std::uint64_t tickets = 0;
  std::uint64_t mostTicketsOfBlock = 0;
};

/// One launch, as all its threads see it. Nothing here changes while it runs.
struct Grid {
  const Kernel* kernel = nullptr;
  const arch::Arch* arch = nullptr;
  GlobalMemory* memory = nullptr;
  ir::Dim3 size; ///< In blocks.
  ir::Dim3 blockSize;
  ir::Dim3 clusterSize;
  bool explicitCluster = false;
  std::uint64_t id = 1;                        ///< Counts the launches of a context.
  std::array<std::uint32_t, 32> environment{}; ///< %envreg
  Region parameters;
  findings::Checks checks = findings::Checks::all();
  Limits limits;

  std::vector<Observer*> observers;
  /// Those that asked for these events.
  std::vector<Observer*> stepObservers;
  std::vector<Observer*> privateAccessObservers;
  /// Whether clusters may run on several host threads at once.
  bool concurrent = false;
  /// It changes during the launch. The kernels that use it run on one host thread.
  mutable DeviceQueue deviceQueue;

  const ir::Module& module() const { return *kernel->module; }
  ir::Dim3 clusterCount() const { return {size.x / clusterSize.x, size.y / clusterSize.y, size.z / clusterSize.z}; }

  template <class... Parameters, class... Arguments>
  void notify(void (Observer::*event)(Parameters...), Arguments&&... arguments) const {
    for (Observer* observer : observers)
      (observer->*event)(arguments...);
  }
  template <class... Parameters, class... Arguments>
  void notifyOfStep(void (Observer::*event)(Parameters...), Arguments&&... arguments) const {
    for (Observer* observer : stepObservers)
      (observer->*event)(arguments...);
  }
};

/// What a batch of clusters has produced.
struct Log {
  findings::FindingList findings;
  std::string printed;
  Statistics statistics;
};

class Teamwork;

/// What the clusters on one host thread share.
struct Worker {
  explicit Worker(const Grid& grid)
      : frames(*grid.kernel, grid.arch->undefinedFill, grid.checks.has(findings::FindingKind::Uninitialized)) {}

  Log log;
  FramePool frames;
  /// Takes the next cluster out of the schedule, so that it never starts, and gives its index; nothing if none is left.
  std::function<std::optional<std::uint64_t>()> cancelCluster;
  /// Grows whenever global memory may have changed or a clock was read: while it stands still, so does the world.
  std::uint64_t changes = 0;
  /// Null unless other host threads run clusters of the launch at the same time.
  Teamwork* teamwork = nullptr;
  /// Null under the schedules that are fixed orders.
  Chooser* chooser = nullptr;
  /// Warps stop before each event, and the chooser is asked about every freedom.
  bool interleaves = false;
  /// What it chose for Freedom::Placement and Freedom::Election.
  unsigned placement = 0;
  std::optional<unsigned> election;
};

} // namespace ptxi::machine
