#pragma once

#include "analysis/marks_ahead.h"

namespace ptxi::check {

/// Foresees from the code what a block may do to its shared memory before its next barrier.
class PhaseUses {
public:
  explicit PhaseUses(const machine::Kernel& kernel);

  /// Whether it only loads, or only makes atomic updates of one size. Neither can race. Ask when the block starts, or
  /// when a barrier has released all of it.
  bool areAlike(const machine::Block& block) const;

private:
  std::optional<analysis::MarksAhead> ahead_;
};

} // namespace ptxi::check
