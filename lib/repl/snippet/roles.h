#pragma once

#include "ir/module.h"

namespace ptxi::repl {

/// What an instruction takes a register for, where the lane's number would be a senseless default.
struct Role {
  using Kind = ir::Role;

  Kind kind = Kind::MemberMask; ///< Kind::Tensor stands for a coordinate.
  const ir::Instruction* instruction = nullptr;
  /// Among the operands, or among the coordinates.
  std::size_t position = 0;
};

/// By register; the first role of each, or of a copy of it.
std::map<std::uint32_t, Role> findRoles(const ir::Function& function);

/// A value with which the instruction works in a block of that many threads, if one will do for all of them.
std::optional<std::uint32_t> constantFor(const Role& role, unsigned threads);

bool usesTensorMemory(const ir::Function& function);
bool worksInPairs(const ir::Function& function);
bool isTensorProduct(const ir::Instruction& instruction);

} // namespace ptxi::repl
