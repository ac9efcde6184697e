#include "analysis/needs.h"

#include "analysis/pointer_origins.h"
#include "isa/control/device_launch.h"
#include "machine/memory/address.h"

namespace ptxi::analysis {
namespace {

void noteWriteSource(const ir::Module& module, const ir::Function& function, const PointerOrigin& origin,
                     machine::WriteSources& sources) {
  switch (origin.kind) {
  case PointerOrigin::Kind::Parameter: {
    const auto parameter =
        llvm::find_if(function.parameters, [&](const ir::Operand& each) { return each.index == origin.index; });
    sources.parameters.emplace(parameter - function.parameters.begin(), origin.offset / 8 * 8);
    break;
  }
  case PointerOrigin::Kind::Variable:
    sources.variables |= module.variables[origin.index].space == ir::Space::Global;
    break;
  case PointerOrigin::Kind::Register:
  case PointerOrigin::Kind::Unknown: sources.unknown = true; break;
  }
}

} // namespace

machine::Needs needsOf(const ir::Module& module, const Reach& reach) {
  machine::Needs needs;
  needs.deviceRuntime = llvm::any_of(reach.functions, [&](std::uint32_t function) {
    return !module.functions[function].hasBody && isa::launchFunctionNamed(module.functions[function].name) != nullptr;
  });
  for (const std::uint32_t function : reach.functions)
    for (const ir::Instruction& instruction : module.functions[function].body) {
      const ir::Effects& effects = *instruction.effects;
      needs.asyncWork |= effects.async != ir::AsyncClass::None;
      needs.phasedBarriers |= instruction.operandIn(ir::Role::Mbarrier) != nullptr ||
                              instruction.operandIn(ir::Role::BarrierThreads) != nullptr;
      needs.tensorMemory |= effects.async == ir::AsyncClass::TensorMemory;
      needs.tensorMemoryFences |= effects.is(ir::AsyncClass::TensorMemory, ir::AsyncStep::Fence);
      needs.groupProducts |= effects.async == ir::AsyncClass::GroupProduct;
      needs.registerLimits |= effects.collective == ir::Collective::Warpgroup && effects.async == ir::AsyncClass::None;
      needs.floatTensorSums |= effects.flow == ir::ValueFlow::MatrixProduct && ir::isFloat(instruction.type()) &&
                               instruction.type() != ir::Type::F64;
    }
  return needs;
}

machine::WriteSources writeSourcesOf(const ir::Module& module, const Reach& reach) {
  // A snippet's registers and variables are set from outside.
  machine::WriteSources sources{.unknown = module.isSnippet};
  for (std::size_t i = 0; i < reach.functions.size() && !sources.unknown; ++i) {
    const ir::Function& function = module.functions[reach.functions[i]];
    followPointers(module, function, [&](const ir::Instruction& instruction, OriginsOf originsOf) {
      for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
        const ir::Operand& address = instruction.operands[position];
        const ir::OperandUse use = instruction.effects->useOf(position);
        if (!use.changesMemory() || machine::hasShortAddresses(address.space))
          continue;
        sources.unknown |= use.isIndirect() || use.role == ir::Role::Replicated;
        for (const PointerOrigin& origin : originsOf(address))
          if (origin.keptWidth)
            noteWriteSource(module, function, origin, sources);
      }
    });
  }
  return sources;
}

} // namespace ptxi::analysis
