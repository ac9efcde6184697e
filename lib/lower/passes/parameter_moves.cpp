#include "lower/passes/parameter_moves.h"

#include "analysis/plain_access.h"

namespace ptxi::lower {

std::optional<ParameterMove> parameterMoveOf(const machine::Routine& routine, const machine::Op& op) {
  const std::optional<machine::Access> access = analysis::plainAccessOf(op);
  if (!access || access->space != ir::Space::Param || op.instruction().vectorLength() != 1)
    return std::nullopt;
  const bool loads = access->kind == machine::AccessKind::Load;
  const ir::Operand& address = op.instruction().operands[loads ? 1 : 0];
  const ir::Operand& base = address.elements.front();
  if (address.elements.size() != 1 || !base.is(ir::Operand::Kind::Variable) || address.value != 0 || base.value != 0)
    return std::nullopt;
  const machine::LocalVariable* variable = routine.kernelLocals[base.index];
  const machine::Slot& value = loads ? op.dst[0] : op.src[1];
  if (variable == nullptr || variable->region.size != access->size || bytesOf(value.kind) != access->size * kWarpSize)
    return std::nullopt;
  const machine::Slot slot = {.offset = variable->storage,
                              .bank = machine::Bank::Locals,
                              .kind = value.kind,
                              .bits = static_cast<std::uint8_t>(8 * access->size),
                              .row = static_cast<std::uint32_t>(routine.registerOfRow.size() + base.index)};
  return loads ? ParameterMove{slot, value} : ParameterMove{value, slot};
}

} // namespace ptxi::lower
