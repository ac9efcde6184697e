#include "gpu/fusion.h"

#include "gpu/operands.h"
#include "isa/alu/float_mode.h"
#include "support/text.h"

namespace ptxi::gpu {
namespace {

struct FusablePair {
  const ir::Instruction* product;
  const ir::Instruction* sum;
};

/// Follows products through moves and negations in the order of the text, which is near enough for a note.
void findFusablePairs(const ir::Function& function, std::vector<FusablePair>& pairs) {
  std::vector<const ir::Instruction*> productIn(function.registers.size());
  for (const ir::Instruction& instruction : function.body) {
    const ir::Instruction* product = nullptr;
    for (const ir::Operand* source : instruction.registersRead())
      product = product != nullptr ? product : productIn[source->index];
    const ir::ValueFlow flow = instruction.effects->flow;
    const bool open = isa::leavesRoundingOpen(instruction);
    if (open && flow == ir::ValueFlow::Summed && product != nullptr && product->type() == instruction.type())
      pairs.push_back({product, &instruction});
    if (flow != ir::ValueFlow::Moved && flow != ir::ValueFlow::Negated)
      product =
          open && flow == ir::ValueFlow::Multiplied && !isa::floatModeOf(instruction).sat ? &instruction : nullptr;
    forEachDestination(instruction, [&](const ir::Operand& destination) { productIn[destination.index] = product; });
  }
}

} // namespace

std::optional<Diagnostic> noteFusablePairs(const ir::Module& module, std::span<const std::uint32_t> functions) {
  std::vector<FusablePair> pairs;
  for (const std::uint32_t function : functions)
    findFusablePairs(module.functions[function], pairs);
  if (pairs.empty())
    return std::nullopt;
  const auto [product, sum] = pairs.front();
  return Diagnostic{Severity::Note, module.source->locate(sum->range),
                    concat("ptxas may fuse this ", quote(sum->opcode()), " with the 'mul' on line ",
                           module.source->lineOf(product->range.offset),
                           pairs.size() > 1 ? concat(" (and ", counted(pairs.size() - 1, "more such pair"), ")") : "",
                           ", which changes a GPU's last bits; '.rn' on either forbids it")};
}

} // namespace ptxi::gpu
