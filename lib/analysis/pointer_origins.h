#pragma once

// Where the values in a function's registers may come from, as far as that matters for pointers. The race checker asks
// which buffers a kernel may write, and the front ends ask which inputs are pointers.

#include "ir/module.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace ptxi::analysis {

/// One thing that a value may be made from, and what may have happened to it on the way.
struct PointerOrigin {
  enum class Kind : std::uint8_t {
    Parameter, ///< The field at `offset` in the kernel's parameter Module::variables[index].
    Variable,  ///< The address of Module::variables[index].
    Register,  ///< The value with which a snippet's register `index` begins.
    Unknown,   ///< Memory, a caller, a callee, or more than the analysis could follow.
  };

  Kind kind = Kind::Unknown;
  std::uint32_t index = 0;
  std::uint64_t offset = 0;

  /// It was only copied, converted and offset, so it is the value's base. Otherwise it is at most a scaled index, or a
  /// pointer that arithmetic has disguised.
  bool isBase = true;
  /// It was not widened to 64 bits on the way. What was widened is an index or an address in shared memory.
  bool keptWidth = true;
  bool hasOffsets = false;
  bool wasGeneric = false; ///< A cvta.to took it for a generic address.
};

/// Those of a sum's first term come first.
using PointerOrigins = llvm::SmallVector<PointerOrigin, 2>;

/// Gives the origins of a source operand, or of an address's base, just before an instruction.
using OriginsOf = llvm::function_ref<PointerOrigins(const ir::Operand&)>;

/// Calls `visit` for each instruction of the function, in the order of the text. The origins cover every path.
void followPointers(const ir::Module& module, const ir::Function& function,
                    llvm::function_ref<void(const ir::Instruction&, OriginsOf)> visit);

} // namespace ptxi::analysis
