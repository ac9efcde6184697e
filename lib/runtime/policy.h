#pragma once

#include "findings/suppression.h"

namespace ptxi::runtime {

inline constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{4} << 30;

class Ledger;

/// What the user has chosen for all the work of a context. Every front end passes it on whole.
struct Policy {
  std::uint64_t memoryLimit = kDefaultMemoryLimit;
  /// Warnings count as errors.
  bool strict = false;
  /// A launch goes on past an access at which a GPU would end it.
  bool keepGoing = false;
  /// Patterns for the kernels that are checked. Without any, all are.
  std::vector<std::string> checkedKernels;
  /// How many launches of each kernel are checked.
  std::optional<std::uint64_t> checkedLaunches;
  std::vector<findings::Suppression> suppressions;
  /// If there is one, every launch and finding is entered in it.
  std::shared_ptr<Ledger> ledger;
};

} // namespace ptxi::runtime
