#pragma once

#include "machine/observer.h"
#include "schedule/choosers/script.h"
#include "support/diagnostic.h"

#include <array>
#include <functional>

// What a launch says about the schedules that it did not take. lib/explore works it out.
namespace ptxi::schedule {

/// Watches another execution of a launch that has inputs and results outside global memory, as a paste has.
class Harness : public machine::Observer {
public:
  struct Difference {
    std::string remark;
    std::uint64_t digest; ///< Of all that differs there.
  };

  /// From the results of the launch itself, once the execution has completed.
  virtual std::vector<Difference> differences() const = 0;
};

/// Which other schedules to try after a launch, each on a copy of the memory that it began with.
struct ExploreOptions {
  std::uint64_t seeds = 0; ///< So many adversarial schedules, whose seeds follow RunOptions::seed.
  bool all = false;        ///< Every execution instead, up to `maxExecutions`.
  std::uint64_t maxExecutions = 200'000;
  /// Whether a script must say which launch it is for, because a program makes several.
  bool namesLaunch = false;
  /// It may be empty, and may be called from several threads at once.
  std::function<std::unique_ptr<Harness>()> makeHarness;
  /// The front end's command for repeating an execution.
  std::function<std::string(const Script&)> commandFor;

  bool isWanted() const { return all || seeds != 0; }
};

/// Whether one run stands for all schedules, for its inputs.
struct Certificate {
  struct Obstacle {
    std::string reason;
    std::vector<std::string> places; ///< "line 12", or "k.cu:7".
  };
  std::vector<Obstacle> obstacles;

  bool holds() const { return obstacles.empty(); }
};

/// Where a region ends up with other bytes than in the launch itself.
struct RegionChange {
  struct Word {
    std::uint64_t offset = 0; ///< A multiple of 8.
    std::uint64_t expected = 0;
    std::uint64_t actual = 0;
  };
  std::string name;
  std::uint64_t size = 0;
  std::vector<Word> first;
  /// How many elements differ, if they have 1, 2, 4 or 8 bytes.
  std::array<std::uint64_t, 4> counts{};
};

/// A way for the launch to end, told by how it differs from the launch itself.
struct Variant {
  /// About its end, its findings and what it printed.
  std::vector<std::string> remarks;
  std::vector<RegionChange> changes;
  /// It repeats an execution that ends so.
  Script script;
  std::string command;
};

struct Exploration {
  bool exhaustive = false;
  std::uint64_t executions = 0; ///< Those that ran to their end.
  std::uint64_t differing = 0;  ///< Those of them with another result than the launch itself.
  bool reordersPrinting = false;
  /// Nothing needed to be searched, since the launch's certificate holds.
  bool certified = false;
  /// Why fewer executions were tried than were asked for.
  std::vector<std::string> incomplete;
  /// For an exhaustive search, every outcome other than that of the launch itself.
  std::vector<Variant> variants;
  /// An execution with another result or a new finding, shrunk to the choices that matter.
  std::optional<Variant> witness;
  std::optional<std::uint64_t> witnessSeed; ///< That which it was shrunk from.
  std::vector<std::string> story;           ///< The witness's choices, in order.
  /// What it adds to the status of the launch, besides its findings.
  Status status = Status::Ok;
};

} // namespace ptxi::schedule
