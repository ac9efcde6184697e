#pragma once

#include "machine/block.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::analysis {

/// Says what the threads of a running block may still do. The user gives each op a set of marks, as bits.
class MarksAhead {
public:
  using Marks = std::uint32_t;
  static constexpr Marks kAll = 0xffffffff;

  /// Paths are not followed past an op for which `endsPath` holds. A call has the marks of all functions.
  MarksAhead(const machine::Kernel& kernel, llvm::function_ref<Marks(const machine::Op&)> marksOf,
             llvm::function_ref<bool(const machine::Op&)> endsPath = {});

  /// The marks of an op and of all that can follow it.
  Marks from(const machine::Op& op) const;
  /// The marks of all ops that some lane of the block can come to. None of its warps may be running.
  Marks of(const machine::Block& block) const;

private:
  const machine::Routine& entry_;
  std::vector<Marks> ahead_; ///< By op of the entry.
};

} // namespace ptxi::analysis
