#pragma once

#include "explore/sandbox.h"

#include <map>

namespace ptxi::explore {

/// Sums up the trials of an exploration. They may come in any order: those of lower rank count as earlier.
class Tally {
public:
  /// The trial that is most worth telling of.
  struct Oddest {
    Trial trial;
    std::uint64_t rank = 0;
  };

  /// It keeps one trial for each result only if it `listsVariants`.
  explicit Tally(bool listsVariants) : listsVariants_(listsVariants) {}

  /// `scriptOf` is called only for a trial that shows something new.
  void add(Trial trial, std::uint64_t rank, llvm::function_ref<schedule::Script()> scriptOf);

  std::uint64_t trials() const { return exploration_.executions; }
  const std::optional<Oddest>& oddest() const { return oddest_; }
  /// The new findings, each with a note on how to repeat it.
  std::vector<findings::Finding> findings(const Subject& subject) const;
  schedule::Exploration exploration(const Subject& subject) const;

private:
  struct NewFinding {
    std::uint64_t rank;
    findings::Finding finding;
    schedule::Script script;
  };

  bool listsVariants_;
  schedule::Exploration exploration_;
  std::set<std::uint64_t> results_;
  std::map<std::string, NewFinding> findings_;
  std::optional<Oddest> oddest_;
};

} // namespace ptxi::explore
