#pragma once

#include "machine/memory/footprint.h"
#include "machine/op.h"

namespace ptxi::analysis {

/// How a plain load, store or atomic accesses memory; nothing for any other op.
inline std::optional<machine::Access> plainAccessOf(const machine::Op& op) {
  if (op.detail->auxiliary)
    return std::nullopt;
  const ir::Effects& effects = *op.instruction().effects;
  const ir::OperandUse target = effects.useOf(effects.flow == ir::ValueFlow::Loaded ? 1 : 0);
  if (target.role != ir::Role::Data || target.memory == ir::MemoryEffect::None || effects.async != ir::AsyncClass::None)
    return std::nullopt;
  return machine::unpackFlags<machine::Access>(op.flags);
}

} // namespace ptxi::analysis
