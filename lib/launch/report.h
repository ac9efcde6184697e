#pragma once

#include "schedule/launch.h"

namespace ptxi::launch {

/// What `--report` writes, gathered over one or more launches.
class Report {
public:
  void add(const schedule::Outcome& outcome, std::string_view kernel, std::string_view arch,
           const schedule::RunOptions& options);

  /// One that belongs to no launch, such as a copy of undefined memory.
  void addHostFinding(findings::Finding finding) { hostFindings_.push_back(std::move(finding)); }

  /// The findings of all the launches, their statistics added up, and how each one ended.
  std::string json() const;

private:
  struct Entry {
    schedule::Outcome outcome;
    std::string kernel;
    std::string arch;
    schedule::Schedule schedule;
    std::uint64_t seed;
  };

  std::vector<Entry> entries_;
  std::vector<findings::Finding> hostFindings_;
};

} // namespace ptxi::launch
