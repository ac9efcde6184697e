#include "repl/snippet/addresses.h"

#include "analysis/pointer_origins.h"
#include "machine/async/tensor_map.h"
#include "repl/state/value.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

using analysis::PointerOrigin;

/// The register that has to hold a pointer for an address with these origins to be one; null if there is none.
const PointerOrigin* rootAmong(const analysis::PointerOrigins& origins,
                               const std::function<bool(std::uint32_t)>& isPointer) {
  const PointerOrigin* root = nullptr;
  for (const PointerOrigin& origin : origins) {
    if (origin.isBase && origin.kind == PointerOrigin::Kind::Variable)
      return nullptr;
    if (!origin.isBase || origin.kind != PointerOrigin::Kind::Register)
      continue;
    if (isPointer(origin.index))
      return &origin;
    root = root != nullptr ? root : &origin;
  }
  return root;
}

AddressUse useBy(const ir::Instruction& instruction, const ir::Operand& address, ir::Role role) {
  constexpr std::uint64_t kRowBytes = 16;
  constexpr std::uint64_t kBoxAlignment = 128;
  const bool isBulk = role == ir::Role::BulkData || role == ir::Role::Tensor;
  const bool isBarrier = role == ir::Role::Mbarrier;
  const bool isRow = role == ir::Role::MatrixRow;
  // Copies name their spaces, so generic data that comes with an mbarrier is shared, as the mbarrier is.
  const bool isBesideBarrier = role != ir::Role::Tensor && address.space == ir::Space::Generic &&
                               instruction.operandIn(ir::Role::Mbarrier) != nullptr;
  const bool isShared = isBarrier || isBesideBarrier || isRow || address.space == ir::Space::SharedCluster;

  AddressUse use{.isGeneric = address.space == ir::Space::Generic,
                 .isCommon = isBarrier || isBulk || role == ir::Role::MatrixTile,
                 .role = role,
                 .instruction = &instruction};
  use.space = isShared ? ir::Space::Shared : use.isGeneric ? ir::Space::Global : address.space;
  const ir::Type type =
      partTypeOf(instruction.mnemonic->types.empty() ? ir::Type::U32 : instruction.mnemonic->types.back());
  if (ir::bitsOf(type) >= 8 && ir::bitsOf(type) <= 64 && type != ir::Type::TF32)
    use.type = ir::kindOf(type) == ir::TypeKind::Bits ? ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)) : type;
  use.alignment = std::max(1U, ir::bytesOf(instruction.type())) * instruction.vectorLength();
  if (isBarrier)
    use.alignment = ir::bytesOf(use.type = ir::Type::U64);
  else if (role == ir::Role::TensorMap || role == ir::Role::Tensor)
    use.alignment = machine::TensorMap::kAlignment;
  else if (isBulk && instruction.operandIn(ir::Role::Tensor) != nullptr)
    use.alignment = kBoxAlignment;
  else if (isRow || isBulk)
    use.alignment = kRowBytes;
  else if (const ir::Operand* bytes = instruction.operandIn(ir::Role::ByteCount))
    use.alignment = std::clamp<std::uint64_t>(bytes->value, 4, kRowBytes);
  use.alignment = std::max<std::uint64_t>(use.alignment, ir::bytesOf(use.type));
  return use;
}

} // namespace

std::map<std::uint32_t, AddressUse> findAddressUses(const ir::Module& module, const ir::Function& function,
                                                    const std::function<bool(std::uint32_t)>& isPointer) {
  constexpr std::uint64_t kFarthestOffset = 1 << 15;
  std::map<std::uint32_t, AddressUse> uses;
  analysis::followPointers(module, function, [&](const ir::Instruction& instruction, analysis::OriginsOf originsOf) {
    for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
      const ir::Operand& operand = instruction.operands[position];
      if (!operand.is(ir::Operand::Kind::Address))
        continue;
      AddressUse here = useBy(instruction, operand, instruction.effects->useOf(position).role);
      here.start = operand.value < kFarthestOffset ? operand.value : 0;
      const analysis::PointerOrigins origins = originsOf(operand);
      const PointerOrigin* root = rootAmong(origins, isPointer);
      if (root == nullptr || (here.space != ir::Space::Global && here.space != ir::Space::Shared))
        continue;
      AddressUse& use = uses.try_emplace(root->index, here).first->second;
      use.isGeneric |= root->wasGeneric;
      use.isCommon |= here.isCommon || root->hasOffsets;
      use.hasOffsets |= root->hasOffsets;
      use.isWritten |= instruction.effects->useOf(position).changesMemory();
      use.alignment = std::max(use.alignment, here.alignment);
      use.start = std::min(use.start, here.start);
      use.extent = std::max(use.extent, here.start + here.alignment);
    }
  });
  return uses;
}

} // namespace ptxi::repl
