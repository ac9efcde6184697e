#pragma once

#include "ir/instruction.h"
#include "ir/target.h"

namespace ptxi::isa {

/// Valid instructions that ptxi does not run. They assemble, and stop the kernels that can reach them.
struct Unsupported {
  std::string_view what; ///< In the plural, for messages and the page of instructions.
  /// Separated by spaces.
  std::string_view opcodes;
  /// If any are listed, the instruction has one of them.
  std::string_view modifiers;
  ir::Gate gate;
};

std::span<const Unsupported> unsupportedInstructions();

/// The entry for a mnemonic that no row fits, or null.
const Unsupported* findUnsupported(const ir::Mnemonic& mnemonic);

} // namespace ptxi::isa
