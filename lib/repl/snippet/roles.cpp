#include "repl/snippet/roles.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::repl {

std::map<std::uint32_t, Role> findRoles(const ir::Function& function) {
  constexpr std::array kWithDefaults = {ir::Role::MemberMask, ir::Role::BarrierNumber, ir::Role::BarrierThreads,
                                        ir::Role::Arrivals, ir::Role::MatrixDescriptor};
  std::map<std::uint32_t, Role> roles;
  for (const ir::Instruction& instruction : function.body)
    for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
      const ir::Operand& operand = instruction.operands[position];
      const ir::Role kind = instruction.effects->useOf(position).role;
      // A product's types are in the order of its matrices.
      const ir::Type element = kind == ir::Role::MatrixDescriptor ? instruction.type(position) : ir::Type::None;
      if (operand.is(ir::Operand::Kind::Register) && llvm::is_contained(kWithDefaults, kind))
        roles.try_emplace(operand.index, Role{kind, element});
    }
  return roles;
}

} // namespace ptxi::repl
