#pragma once

#include "ir/module.h"

namespace ptxi::launch {

/// What a kernel does with a parameter, or with one field of it.
struct ParameterUse {
  ir::Type type = ir::Type::None; ///< As it is loaded.
  bool isPointer = false;
  /// These describe the accesses through a pointer.
  ir::Type element = ir::Type::None;
  bool read = false;
  bool written = false;
  bool updated = false; ///< By an atomic.
};

/// By the parameter's index in Module::variables, then by offset. Types are those that a buffer can hold.
using ParameterUses = std::map<std::uint32_t, std::map<std::uint64_t, ParameterUse>>;

/// It is only a guess, since a sum does not say which of its terms is the pointer.
ParameterUses findParameterUses(const ir::Module& module, const ir::Function& kernel);

/// The nearest type that a buffer can hold and that prints as a number.
ir::Type plainType(ir::Type type);

} // namespace ptxi::launch
