#pragma once

#include "ir/instruction.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::analysis {

/// How one instruction passes pointers from its sources to its results. The static analysis of pointer_origins.h and
/// the replay of a GPU's logs both follow pointers by these steps.
struct PointerStep {
  enum class Kind : std::uint8_t {
    Carries,  ///< A pointer in a carried source stays a pointer.
    Computes, ///< The result may depend on pointers, but is none itself.
    Compares, ///< The result holds no bit of any source.
    Receives, ///< The result is what some thread sent: it is loaded, shuffled or returned.
  };

  struct Source {
    const ir::Operand* operand; ///< A scalar, or one element of a vector.
    ir::Role role;
  };

  Kind kind = Kind::Computes;
  /// Every value that the instruction reads, apart from the parts of its addresses.
  llvm::SmallVector<Source, 4> sources;
};

PointerStep pointerStepOf(const ir::Instruction& instruction);

} // namespace ptxi::analysis
