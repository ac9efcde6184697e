#pragma once

#include "lower/options.h"
#include "machine/grid.h"
#include "schedule/coverage.h"

#include <functional>

namespace ptxi::schedule {

/// What to run.
struct Launch {
  std::uint32_t kernel = 0; ///< Index into Module::functions.
  ir::Dim3 grid;
  ir::Dim3 block = {kWarpSize, 1, 1};
  /// If absent, the kernel's .reqnctapercluster, or none.
  std::optional<ir::Dim3> cluster;
  std::uint32_t sharedBytes = 0; ///< Dynamic.
  /// The bytes of each parameter. A buffer is its Region::base.
  std::vector<std::vector<std::uint8_t>> arguments;
  /// %envreg, through which a cooperative launch finds its workspace.
  std::array<std::uint32_t, 32> environment{};
};

enum class Schedule : std::uint8_t {
  Default,     ///< Blocks and warps in ascending order, each until it must wait.
  Reverse,     ///< Blocks and warps in descending order, each until it must wait.
  Random,      ///< Any legal interleaving of blocks, warps and lane groups, fixed by the seed.
  Adversarial, ///< Takes every freedom that PTX leaves, weak memory included, from the seed.
  Replay,      ///< Follows a script that an exploration gave.
};

/// In the order of Schedule.
inline constexpr std::array<std::string_view, 5> kScheduleNames = {"default", "reverse", "random", "adversarial",
                                                                   "replay"};

/// Why a launch has paused for the rest of the device and the host, one of which all its resident blocks may wait for.
enum class Stall : std::uint8_t {
  None,
  Busy,    ///< They wait, but have written to global memory or read a clock since their last pause.
  Polling, ///< They have done nothing but poll for a long time.
  Stuck,   ///< They cannot go on unless memory changes.
};

struct Progress {
  std::uint64_t blocksDone = 0;
  std::uint64_t blocks = 0;
  std::uint64_t warpInstructions = 0;
  /// Instead of those, while other schedules are explored. The total is 0 if it is not known.
  std::optional<std::uint64_t> schedulesDone;
  std::uint64_t schedules = 0;
};

/// How to run it.
struct RunOptions {
  findings::Checks checks = findings::Checks::all();
  machine::Limits limits;
  Schedule schedule = Schedule::Default;
  std::uint64_t seed = 0;
  /// The most host threads to use; 0 for one a core.
  unsigned threads = 0;
  /// They must outlive the execution.
  std::vector<machine::Observer*> observers;
  /// Receives printf's text as it comes, in the order of one host thread. Without it, the text is in the Outcome.
  std::function<void(std::string_view)> print;
  /// Called every few milliseconds, never twice at once.
  std::function<void(const Progress&)> progress;
  /// Ends the launch soon after it becomes true; a signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// Whether a kernel that polls global memory pauses at a Stall. Otherwise a stuck one is deadlocked.
  bool pausesAtStalls = false;
  /// If absent, those that the environment names.
  std::optional<lower::Passes> passes;
  Script script; ///< For Schedule::Replay.
  /// The runtime sees to this, and to the Outcome's certificate and exploration.
  ExploreOptions explore;
  /// It takes the place of `schedule`, and is asked what the adversary would be. It must outlive the execution.
  machine::Chooser* chooser = nullptr;
  /// A clone of the program's memory, to run on instead.
  machine::GlobalMemory* memory = nullptr;
};

struct Outcome {
  enum class End : std::uint8_t {
    Completed,
    Faulted,     ///< The last finding stopped it, as it would a GPU.
    GaveUp,      ///< At a limit, or at something outside the subset; see `diagnostics`.
    Interrupted, ///< `diagnostics` say where each warp stood.
  };

  /// One of the adversarial schedules that were explored after the launch.
  struct SeedRun {
    std::uint64_t seed;
    End end;
    machine::Statistics statistics;
  };

  End end = End::Completed;
  std::vector<findings::Finding> findings;
  std::vector<Diagnostic> diagnostics;
  std::string printed;
  machine::Statistics statistics;
  /// The checks that were cut short.
  std::vector<findings::Shortfall> shortfalls;
  std::optional<Certificate> certificate;
  std::optional<Exploration> exploration;
  std::vector<SeedRun> seedRuns; ///< In the order of their seeds.

  Status status() const;
};

} // namespace ptxi::schedule
