#pragma once

#include "schedule/launch.h"

namespace ptxi::runtime {

/// One launch, or many like it.
struct LaunchRecord {
  std::string kernel;
  std::string arch;
  schedule::Schedule schedule = schedule::Schedule::Default;
  std::uint64_t seed = 0;
  /// False if the policy let it run without checks.
  bool checked = true;
  schedule::Outcome::End end = schedule::Outcome::End::Completed;
  machine::Statistics statistics;
  std::uint64_t count = 1;
};

/// What all the launches of a process have found. It grows with the distinct findings and kernels, not with the
/// launches. Several contexts may share one, on one thread at a time.
class Ledger {
public:
  /// Beyond this many, like launches are only counted.
  static constexpr std::size_t kMostAlike = 8;

  struct Entry {
    /// The first occurrence, with the count of all.
    findings::Finding finding;
    /// A position in `launches()`. The host's mistakes have none.
    std::optional<std::size_t> firstLaunch;
    std::uint64_t launches = 0;
    /// One mistake can be in several kernels, such as the instances of a template.
    std::set<std::string> kernels;
  };

  /// Work that ptxi did not do, because it is unsupported or invalid.
  struct Refusal {
    Status status;
    Diagnostic diagnostic;
    std::uint64_t count = 1;
  };

  /// What the launches say about the schedules that they did not take.
  struct Schedules {
    std::uint64_t decidedLaunches = 0;
    std::uint64_t undecidedLaunches = 0;
    std::uint64_t exploredExecutions = 0;
    std::uint64_t differingExecutions = 0;
    std::set<std::string> incomplete;
  };

  /// Records a launch that has ended, and marks the findings that it has seen before as repeats.
  void addLaunch(LaunchRecord record, schedule::Outcome& outcome);
  /// The same for a finding that belongs to no launch.
  void addHostFinding(findings::Finding& finding);
  void addRefusal(Status status, const Diagnostic& diagnostic);

  /// By the order in which they were first met, each with the key that it has in any process.
  const std::vector<std::pair<std::string, Entry>>& entries() const { return entries_; }
  const std::vector<LaunchRecord>& launches() const { return launches_; }
  const std::vector<findings::Shortfall>& shortfalls() const { return shortfalls_; }
  const Schedules& schedules() const { return schedules_; }
  const std::vector<Refusal>& refusals() const { return refusals_; }

private:
  void enter(std::string key, findings::Finding& finding, std::optional<std::size_t> launch);
  void enter(const LaunchRecord& record, bool hasNewFinding);

  std::vector<std::pair<std::string, Entry>> entries_;
  std::map<std::string, std::size_t> positions_;
  std::vector<LaunchRecord> launches_;
  /// The positions of the records of like launches.
  std::map<std::tuple<std::string, std::string, schedule::Schedule, bool, schedule::Outcome::End>,
           std::vector<std::size_t>>
      likeLaunches_;
  std::map<const findings::Rule*, std::vector<std::string>> unlocatedKeys_;
  std::vector<findings::Shortfall> shortfalls_;
  std::vector<Refusal> refusals_;
  Schedules schedules_;
};

} // namespace ptxi::runtime
