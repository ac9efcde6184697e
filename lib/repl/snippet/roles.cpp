#include "repl/snippet/roles.h"

#include "support/text.h"

namespace ptxi::repl {

std::map<std::uint32_t, Role> findRoles(const ir::Function& function) {
  std::map<std::uint32_t, Role> roles;
  for (const ir::Instruction& instruction : function.body) {
    if (instruction.form == ir::Instruction::kNone)
      continue;
    const std::vector<ir::Operand>& operands = instruction.operands;
    const auto add = [&](std::size_t position, Role role) {
      if (position < operands.size() && operands[position].is(ir::Operand::Kind::Register))
        roles.try_emplace(operands[position].index, role);
    };
    const std::string_view opcode = instruction.opcode();
    const bool isCollective = isAnyOf(opcode, {"shfl", "vote", "match", "redux", "elect"}) || instruction.has("warp");
    if (isCollective && instruction.has("sync")) {
      add(operands.size() - 1, {Role::Kind::MemberMask});
    } else if (isAnyOf(opcode, {"bar", "barrier"})) {
      const std::size_t first = instruction.has("red") ? 1 : 0;
      add(first, {Role::Kind::BarrierNumber});
      add(first + 1, {Role::Kind::BarrierThreads});
    } else if (opcode == "mbarrier" && instruction.has("init")) {
      add(1, {Role::Kind::Arrivals});
    } else if (opcode == "wgmma" && instruction.has("mma_async")) {
      for (const std::size_t factor : {1, 2})
        add(factor, {Role::Kind::MatrixDescriptor, instruction.type(factor)});
    }
  }
  return roles;
}

} // namespace ptxi::repl
