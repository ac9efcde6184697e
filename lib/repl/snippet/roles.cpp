#include "repl/snippet/roles.h"

#include "isa/tcgen05/product_descriptor.h"
#include "machine/memory/tensor_memory.h"
#include "repl/state/value.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// The first that the instruction takes, of a few with 128 rows for each block and 64 columns.
std::optional<std::uint32_t> productDescriptorFor(const ir::Instruction& instruction) {
  const auto form = isa::ProductForm::of(instruction);
  const std::uint32_t shape = (form.pair ? 16U : 8U) << 24 | 8U << 17 | (form.sparse ? 4U : 0U);
  for (const std::uint32_t sum : form.isScaled() ? std::array{1U << 23, 0U} : std::array{1U << 4, 2U << 4})
    for (const std::uint32_t factor : {0U, 1U, 2U})
      if (const std::uint32_t bits = shape | sum | factor << 7 | factor << 10;
          isa::ProductDescriptor::decode(form, bits).problem(form).empty())
        return bits;
  return std::nullopt;
}

} // namespace

bool usesTensorMemory(const ir::Function& function) {
  return std::ranges::any_of(function.body, [](const ir::Instruction& instruction) {
    return instruction.operandIn(ir::Role::TensorAddress) != nullptr ||
           instruction.operandIn(ir::Role::ColumnCount) != nullptr;
  });
}

bool worksInPairs(const ir::Function& function) {
  return std::ranges::any_of(function.body, [](const ir::Instruction& instruction) {
    return instruction.effects->async == ir::AsyncClass::TensorMemory && instruction.has("cta_group::2");
  });
}

bool isTensorProduct(const ir::Instruction& instruction) {
  return instruction.effects->async == ir::AsyncClass::TensorMemory &&
         instruction.effects->useOf(2).role == ir::Role::MatrixDescriptor;
}

std::map<std::uint32_t, Role> findRoles(const ir::Function& function) {
  std::map<std::uint32_t, Role> roles;
  std::map<std::uint32_t, std::uint32_t> originals;
  const auto originalOf = [&](std::uint32_t index) { return originals.contains(index) ? originals.at(index) : index; };
  const auto add = [&](const ir::Operand& operand, const Role& role) {
    if (operand.is(ir::Operand::Kind::Register))
      roles.try_emplace(originalOf(operand.index), role);
  };
  for (const ir::Instruction& instruction : function.body) {
    const std::vector<ir::Operand>& operands = instruction.operands;
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Role role = {instruction.effects->useOf(position).role, &instruction, position};
      if (role.kind == ir::Role::Tensor && operands[position].elements.size() > 1) {
        const ir::Operand& corner = operands[position].elements[1];
        for (std::size_t i = 0; i < corner.elements.size(); ++i)
          add(corner.elements[i], {role.kind, &instruction, i});
      } else if (operands[position].is(ir::Operand::Kind::Address) && operands[position].space == ir::Space::Tensor) {
        add(operands[position].elements[0], {ir::Role::TensorAddress, &instruction, position});
      } else if (role.kind == ir::Role::MatrixDescriptor || constantFor(role, kWarpSize)) {
        add(operands[position], role);
      }
    }
    const ir::ValueFlow flow = instruction.effects->flow;
    if ((flow == ir::ValueFlow::Moved || flow == ir::ValueFlow::Converted) && operands.size() > 1 &&
        operands[0].is(ir::Operand::Kind::Register) && operands[1].is(ir::Operand::Kind::Register))
      originals[operands[0].index] = originalOf(operands[1].index);
  }
  return roles;
}

std::optional<std::uint32_t> constantFor(const Role& role, unsigned threads) {
  constexpr std::uint32_t kSmallestBulk = 16;
  switch (role.kind) {
  case ir::Role::MemberMask: return firstLanes(threads);
  case ir::Role::BarrierThreads: return warpsFor(threads) * kWarpSize;
  case ir::Role::Arrivals: return threads;
  case ir::Role::ArrivalCount:
  case ir::Role::BlockMask: return 1;
  case ir::Role::BarrierNumber:
  case ir::Role::MbarrierState:
  case ir::Role::PhaseParity:
  case ir::Role::BlockRank: return 0;
  // In each group, the first two elements are stored.
  case ir::Role::SparsityMetadata: return 0x44444444;
  case ir::Role::ColumnCount: return 32;
  // A product's other matrices lie beyond its accumulator.
  case ir::Role::TensorAddress:
    return isTensorProduct(*role.instruction) && role.position != 0 ? 256 + 32 * role.position : 0;
  case ir::Role::Value:
    if (role.instruction->has("ignore_oob"))
      return 0;
    // The columns of the upper threads lie beyond those of the lower.
    if (role.instruction->has("16x32bx2") && role.instruction->operands[role.position].is(ir::Operand::Kind::Immediate))
      return machine::kTensorColumns / 2;
    return isTensorProduct(*role.instruction) && role.position == (role.instruction->has("sp") ? 4U : 3U)
               ? productDescriptorFor(*role.instruction)
               : std::nullopt;
  case ir::Role::MatrixStride: return role.instruction->type() == ir::Type::B1 ? 128 : 32;
  case ir::Role::ByteCount: {
    // The size of a copy's source may not pass that of the copy, which comes before it.
    const ir::Operand* whole = role.instruction->operandIn(ir::Role::ByteCount);
    return whole != &role.instruction->operands[role.position] ? whole->value : kSmallestBulk;
  }
  default: return std::nullopt;
  }
}

} // namespace ptxi::repl
