#pragma once

#include "ir/module.h"

namespace ptxi::repl {

/// What an instruction takes a register for, where the lane's number would be a senseless default.
struct Role {
  using Kind = ir::Role;

  Kind kind = Kind::MemberMask;
  ir::Type element = ir::Type::None; ///< Of the matrix that a descriptor leads to.
};

/// By register; the first role of each.
std::map<std::uint32_t, Role> findRoles(const ir::Function& function);

} // namespace ptxi::repl
