#include "check/race/write_targets.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {
namespace {

using ir::Operand;

bool isAddress(const Operand& operand) { return operand.is(Operand::Kind::Address); }

/// The address that an instruction writes to, if that may be in global memory. PTX names destinations first.
const Operand* writtenAddress(const ir::Instruction& instruction) {
  const std::size_t index = instruction.opcode() == "atom" ? 1 : 0;
  const bool writes = index < instruction.operands.size() && isAddress(instruction.operands[index]) &&
                      !instruction.opcode().starts_with("prefetch");
  return writes && !machine::hasShortAddresses(instruction.space()) ? &instruction.operands[index] : nullptr;
}

/// What the addresses that a function writes to are computed from, whatever path it takes.
class AddressSources {
public:
  AddressSources(const ir::Module& module, const ir::Function& function)
      : module_(module), function_(function), writers_(function.registers.size()), seen_(function.registers.size()) {
    for (const ir::Instruction& instruction : function.body)
      noteWriter(instruction, instruction.operands);
    for (const ir::Instruction& instruction : function.body) {
      if (const Operand* address = writtenAddress(instruction)) {
        unknown |= instruction.has("tensor");
        follow(address->elements.front());
      }
    }
    while (!pending_.empty() && !unknown) {
      const std::uint32_t index = pending_.pop_back_val();
      for (const ir::Instruction* writer : writers_[index])
        followSources(*writer);
    }
  }

  bool unknown = false;
  bool variables = false;
  /// A kernel's parameter by its position, and an offset in it.
  std::set<std::pair<std::size_t, std::uint64_t>> parameters;

private:
  void noteWriter(const ir::Instruction& instruction, std::span<const Operand> operands, bool written = false) {
    for (const Operand& operand : operands) {
      if (operand.is(Operand::Kind::Register) && (written || operand.written))
        writers_[operand.index].push_back(&instruction);
      noteWriter(instruction, operand.elements, written || operand.written);
    }
  }

  void follow(const Operand& operand) {
    if (operand.is(Operand::Kind::Variable))
      variables |= module_.variables[operand.index].space == ir::Space::Global;
    if (operand.is(Operand::Kind::Register) && !seen_[operand.index]) {
      seen_[operand.index] = true;
      pending_.push_back(operand.index);
      // A function's parameter may be a register, which its caller writes.
      unknown |= !function_.isKernel && function_.registers[operand.index].type != ir::Type::Pred;
    }
    for (const Operand& element : operand.elements)
      follow(element);
  }

  void followLoad(const ir::Instruction& load, const Operand& address) {
    const Operand& base = address.elements.front();
    const auto parameter = llvm::find_if(
        function_.parameters, [&](const Operand& each) { return each.kind == base.kind && each.index == base.index; });
    unknown |= parameter == function_.parameters.end() || address.elements.size() > 1 || load.opcode() != "ld";
    for (std::uint64_t byte = 0; !unknown && byte < ir::bytesOf(load.type()) * load.vectorLength(); ++byte)
      parameters.emplace(parameter - function_.parameters.begin(), (address.value + base.value + byte) / 8 * 8);
  }

  void followSources(const ir::Instruction& instruction) {
    const std::span<const Operand> operands = instruction.operands;
    const std::string_view opcode = instruction.opcode();
    if (const auto address = llvm::find_if(operands, isAddress); address != operands.end())
      return followLoad(instruction, *address);
    // The high half of a pointer could be shifted into place.
    const bool raises = opcode == "shl" && operands[2].is(Operand::Kind::Immediate) && operands[2].value >= 32;
    unknown |= raises || opcode == "call" || opcode == "bfi";
    // What is widened is an index, and a predicate only chooses.
    const bool widens = instruction.has("wide") || opcode == "cvt";
    for (const Operand& operand : operands)
      if (!operand.written && operand.type != ir::Type::Pred && (!widens || ir::bitsOf(operand.type) == 64))
        follow(operand);
  }

  const ir::Module& module_;
  const ir::Function& function_;
  std::vector<llvm::SmallVector<const ir::Instruction*, 1>> writers_;
  std::vector<bool> seen_;
  llvm::SmallVector<std::uint32_t> pending_;
};

} // namespace

WriteTargets::WriteTargets(const machine::Grid& grid) : unknown_(grid.module().isSnippet) {
  for (const auto& routine : grid.kernel->routines) {
    if (!routine || unknown_)
      continue;
    const AddressSources sources(grid.module(), *routine->function);
    unknown_ |= sources.unknown;
    variables_ |= sources.variables;
    for (const auto& [parameter, offset] : sources.parameters) {
      const std::uint64_t place = grid.kernel->parameterOffsets[parameter] + offset;
      machine::Address pointer = 0;
      if (grid.parameters.size >= sizeof pointer && place <= grid.parameters.size - sizeof pointer)
        std::memcpy(&pointer, grid.parameters.bytes + place, sizeof pointer);
      // It may point just past its buffer, and the host's buffers may lie end to end.
      regions_.insert({grid.memory->nearest(pointer), grid.memory->nearest(pointer - 1)});
    }
  }
}

bool WriteTargets::contains(const machine::Region& region) const {
  using Kind = machine::Region::Kind;
  return unknown_ || region.kind == Kind::Heap || (variables_ && region.kind == Kind::Variable) ||
         regions_.contains(&region);
}

} // namespace ptxi::check
