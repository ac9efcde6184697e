#include "analysis/buffer_uses.h"

#include "analysis/pointer_origins.h"

#include <llvm/ADT/DenseMap.h>

namespace ptxi::analysis {
namespace {

void widenUse(const machine::Grid& grid, const PointerOrigin& origin, BufferUse& use) {
  if (origin.kind == PointerOrigin::Kind::Parameter) {
    const auto& parameters = grid.kernel->entry->function->parameters;
    const auto parameter =
        llvm::find_if(parameters, [&](const ir::Operand& each) { return each.index == origin.index; });
    use.regions.append(regionsOfArgument(grid, parameter - parameters.begin(), origin.offset / 8 * 8));
  } else if (origin.kind != PointerOrigin::Kind::Variable) {
    use.anywhere = true;
  } else if (grid.module().variables[origin.index].space == ir::Space::Global) {
    use.variables.push_back(origin.index);
  }
}

BufferUse bufferUseOf(const machine::Grid& grid, const ir::Instruction& instruction, OriginsOf originsOf) {
  BufferUse use;
  for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
    const ir::Operand& address = instruction.operands[position];
    const ir::OperandUse operand = instruction.effects->useOf(position);
    if (operand.memory == ir::MemoryEffect::None || operand.role == ir::Role::MatrixDescriptor ||
        machine::hasShortAddresses(address.space))
      continue;
    const PointerOrigins origins = originsOf(address);
    use.anywhere |=
        operand.isIndirect() || operand.role == ir::Role::Replicated || origins.empty() || grid.module().isSnippet;
    for (const PointerOrigin& origin : origins)
      if (origin.keptWidth)
        widenUse(grid, origin, use);
  }
  return use;
}

} // namespace

bool BufferUse::mayTouch(const machine::Region& region) const {
  return anywhere || llvm::is_contained(regions, &region) ||
         (!variables.empty() && region.kind == machine::Region::Kind::Variable);
}

bool BufferUse::mayMeet(const BufferUse& other) const {
  return anywhere || other.anywhere ||
         llvm::any_of(regions, [&](const machine::Region* each) { return other.mayTouch(*each); }) ||
         llvm::any_of(other.regions, [&](const machine::Region* each) { return mayTouch(*each); }) ||
         llvm::any_of(variables, [&](std::uint32_t each) { return llvm::is_contained(other.variables, each); });
}

std::vector<BufferUse> bufferUsesOf(const machine::Grid& grid) {
  std::vector<BufferUse> uses;
  for (const auto& routine : grid.kernel->routines) {
    if (!routine || !routine->function->hasBody)
      continue;
    llvm::DenseMap<const ir::Instruction*, const machine::Op*> ops;
    for (const machine::Op& op : routine->ops)
      if (!op.detail->auxiliary)
        ops[&op.instruction()] = &op;
    followPointers(grid.module(), *routine->function, [&](const ir::Instruction& instruction, OriginsOf originsOf) {
      BufferUse use = bufferUseOf(grid, instruction, originsOf);
      if (!use.anywhere && use.regions.empty() && use.variables.empty())
        return;
      use.op = ops.lookup(&instruction);
      if (use.op != nullptr)
        uses.push_back(std::move(use));
    });
  }
  return uses;
}

llvm::SmallVector<const machine::Region*, 2> regionsOfArgument(const machine::Grid& grid, std::size_t parameter,
                                                               std::uint64_t offset) {
  const std::uint64_t place = grid.kernel->parameterOffsets[parameter] + offset;
  machine::Address pointer = 0;
  if (grid.parameters.size >= sizeof pointer && place <= grid.parameters.size - sizeof pointer)
    std::memcpy(&pointer, grid.parameters.bytes + place, sizeof pointer);
  llvm::SmallVector<const machine::Region*, 2> regions;
  // It may point just past its buffer, and the host's buffers may lie end to end.
  for (const machine::Region* region : {grid.memory->nearest(pointer), grid.memory->nearest(pointer - 1)})
    if (region != nullptr && !llvm::is_contained(regions, region))
      regions.push_back(region);
  return regions;
}

} // namespace ptxi::analysis
