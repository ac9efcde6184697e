#include "isa/memory/memory_order.h"

#include "support/text.h"

#include <array>

namespace ptxi::isa {

machine::Order orderOf(const ir::Instruction& instruction, machine::Order otherwise) {
  using enum machine::Order;
  const std::array orders = {Weak,     Volatile, Relaxed, Acquire, Release, AcquireRelease, SequentiallyConsistent,
                             otherwise};
  return orders[instruction.choice({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"})];
}

machine::Scope scopeOf(const ir::Instruction& instruction, machine::Scope otherwise) {
  using enum machine::Scope;
  const std::array scopes = {Block, Cluster, Device, Device, System, otherwise};
  return scopes[instruction.choice({"cta", "cluster", "gpu", "gl", "sys"})];
}

std::string checkCacheHints(const ir::Instruction& instruction, std::size_t position) {
  const bool hasPolicy =
      position < instruction.operands.size() && !instruction.operands[position].is(ir::Operand::Kind::Absent);
  if (hasPolicy != instruction.has("L2::cache_hint"))
    return ".L2::cache_hint and a cache policy operand go together";
  if (instruction.space() != ir::Space::Generic && instruction.space() != ir::Space::Global)
    for (const std::string& modifier : instruction.mnemonic->modifiers)
      if (modifier.starts_with("L1::") || modifier.starts_with("L2::"))
        return concat('.', modifier, " exists only for global memory");
  return "";
}

} // namespace ptxi::isa
