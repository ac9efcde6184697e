#include "launch/parameter_uses.h"

#include "analysis/pointer_origins.h"

namespace ptxi::launch {
namespace {

using OperandKind = ir::Operand::Kind;

/// The registers that an instruction loads or stores.
std::span<const ir::Operand> dataOf(const ir::Instruction& instruction) {
  for (const ir::Operand& operand : instruction.operands) {
    if (operand.is(OperandKind::Vector))
      return operand.elements;
    if (operand.is(OperandKind::Register))
      return {&operand, 1};
  }
  return {};
}

class UseFinder {
public:
  UseFinder(const ir::Module& module, const ir::Function& kernel) : floatTypes_(kernel.registers.size()) {
    for (const ir::Operand& parameter : kernel.parameters)
      uses_[parameter.index];
    for (const ir::Instruction& instruction : kernel.body)
      for (const ir::Operand& operand : instruction.operands)
        if (operand.is(OperandKind::Register) && ir::isFloat(operand.type))
          floatTypes_[operand.index] = operand.type;
    analysis::followPointers(module, kernel, [this](const ir::Instruction& instruction, analysis::OriginsOf originsOf) {
      visit(instruction, originsOf);
    });
  }

  ParameterUses take() { return std::move(uses_); }

private:
  /// The fields that a value could point through: those known to be pointers, or else the first that could be one.
  std::vector<ParameterUse*> basesAmong(const analysis::PointerOrigins& origins) {
    std::vector<ParameterUse*> bases;
    for (const analysis::PointerOrigin& origin : origins) {
      if (origin.kind != analysis::PointerOrigin::Kind::Parameter || !origin.isBase)
        continue;
      std::map<std::uint64_t, ParameterUse>& fields = uses_[origin.index];
      const auto field = fields.find(origin.offset);
      if (field != fields.end() && ir::bitsOf(field->second.type) == 64 && !ir::isFloat(field->second.type))
        bases.push_back(&field->second);
    }
    const auto pointers =
        std::stable_partition(bases.begin(), bases.end(), [](const ParameterUse* use) { return use->isPointer; });
    bases.erase(pointers == bases.begin() && !bases.empty() ? pointers + 1 : pointers, bases.end());
    return bases;
  }

  /// Compilers move floats as .b32, so the arithmetic on them has to tell.
  ir::Type typeMoved(ir::Type type, std::span<const ir::Operand> data) const {
    const ir::Type used =
        !data.empty() && data[0].is(OperandKind::Register) ? floatTypes_[data[0].index] : ir::Type::None;
    return plainType(used != ir::Type::None && ir::bitsOf(used) == ir::bitsOf(type) ? used : type);
  }

  void visit(const ir::Instruction& instruction, analysis::OriginsOf originsOf) {
    const ir::ValueFlow flow = instruction.effects->flow;
    const bool convertsSpace = flow == ir::ValueFlow::MadeGeneric || flow == ir::ValueFlow::MadeSpecific;
    for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
      const ir::Operand& operand = instruction.operands[position];
      const ir::OperandUse how = instruction.effects->useOf(position);
      // What is passed to a function or put on the stack is out of sight, and most likely a pointer.
      const bool isPassed = how.role == ir::Role::Sent && instruction.space() != ir::Space::Global &&
                            instruction.effects->useOf(0).memory == ir::MemoryEffect::Write;
      if (operand.is(OperandKind::Address) && how.leadsToMemory())
        visitAddress(instruction, operand, how, originsOf);
      else if (isPassed || (convertsSpace && how.role == ir::Role::Carried))
        for (ParameterUse* use : basesAmong(originsOf(operand)))
          use->isPointer = true;
    }
  }

  void visitParameterLoad(const ir::Instruction& load, std::map<std::uint64_t, ParameterUse>& fields,
                          std::uint64_t offset) {
    for (const ir::Operand& target : dataOf(load)) {
      fields[offset].type = typeMoved(load.type(), {&target, 1});
      offset += ir::bytesOf(load.type());
    }
  }

  void visitAddress(const ir::Instruction& instruction, const ir::Operand& address, ir::OperandUse how,
                    analysis::OriginsOf originsOf) {
    const ir::Operand& base = address.elements.front();
    if (base.is(OperandKind::Variable) && uses_.contains(base.index))
      return visitParameterLoad(instruction, uses_[base.index], base.value + address.value);
    for (ParameterUse* use : basesAmong(originsOf(address))) {
      use->isPointer = true;
      use->updated |= how.memory == ir::MemoryEffect::Update;
      use->written |= how.memory == ir::MemoryEffect::Write;
      use->read |= !how.changesMemory();
      if (use->element == ir::Type::None)
        use->element = typeMoved(instruction.type(), dataOf(instruction));
    }
  }

  ParameterUses uses_;
  std::vector<ir::Type> floatTypes_;
};

} // namespace

ParameterUses findParameterUses(const ir::Module& module, const ir::Function& kernel) {
  return UseFinder(module, kernel).take();
}

ir::Type plainType(ir::Type type) {
  const std::string_view name = ir::nameOf(type);
  if (name.ends_with("x2"))
    return ir::typeNamed(name.substr(0, name.size() - 2)).value_or(ir::Type::U32);
  if (type == ir::Type::TF32)
    return ir::Type::F32;
  if (ir::bitsOf(type) < 8 || ir::bitsOf(type) > 64)
    return ir::Type::U32;
  return ir::kindOf(type) == ir::TypeKind::Bits ? ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)) : type;
}

} // namespace ptxi::launch
