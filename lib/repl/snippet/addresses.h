#pragma once

#include "ir/module.h"

#include <functional>

namespace ptxi::repl {

/// How code uses the value that a register begins with as an address.
struct AddressUse {
  ir::Space space = ir::Space::Global; ///< Or Shared.
  bool isGeneric = false;
  ir::Type type = ir::Type::U32; ///< Of what is loaded or stored.
  std::uint64_t alignment = 1;
  /// How far past the address the accesses begin, and how far they reach.
  std::uint64_t start = 0;
  std::uint64_t extent = 0;
  /// All threads should have the same address: it is a barrier's, or the code adds offsets of its own.
  bool isCommon = false;
  bool hasOffsets = false;
  bool isWritten = false;
  /// Of the first instruction to use it.
  ir::Role role = ir::Role::Data;
  const ir::Instruction* instruction = nullptr;
};

/// By register. `isPointer` says which begin with a value that is known to be an address.
std::map<std::uint32_t, AddressUse> findAddressUses(const ir::Module& module, const ir::Function& function,
                                                    const std::function<bool(std::uint32_t)>& isPointer);

} // namespace ptxi::repl
