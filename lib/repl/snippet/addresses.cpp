#include "repl/snippet/addresses.h"

#include "repl/state/value.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

using OperandKind = ir::Operand::Kind;

/// What an address was made from.
struct Root {
  bool isKnown = false;               ///< A variable's address, or a pointer that has its value.
  std::optional<std::uint32_t> index; ///< Otherwise, the register that would have to hold a pointer.
  bool hasOffsets = false;
  bool wasGeneric = false;
};

/// Follows values forward through the instructions that addresses pass through, in the order of the text.
class RootTracker {
public:
  explicit RootTracker(const std::function<bool(std::uint32_t)>& isPointer) : isPointer_(isPointer) {}

  Root rootOf(const ir::Operand& operand) const {
    if (!operand.is(OperandKind::Register))
      return {.isKnown = operand.is(OperandKind::Variable)};
    const auto found = roots_.find(operand.index);
    return found != roots_.end() ? found->second : Root{isPointer_(operand.index), operand.index};
  }

  void pass(const ir::Instruction& instruction) {
    const Root root = resultOf(instruction);
    for (const ir::Operand* written : instruction.registersWritten())
      roots_[written->index] = root;
  }

private:
  Root resultOf(const ir::Instruction& instruction) const {
    const std::string_view opcode = instruction.opcode();
    const std::vector<ir::Operand>& operands = instruction.operands;
    if (!isAnyOf(opcode, {"mov", "cvt", "cvta", "add", "sub", "mad", "mapa"}) || operands.size() < 2)
      return {};
    Root root = rootOf(opcode == "mad" ? operands.back() : operands[1]);
    if (opcode == "add" && !root.isKnown && (rootOf(operands[2]).isKnown || !root.index))
      root = rootOf(operands[2]);
    root.hasOffsets |= isAnyOf(opcode, {"add", "sub", "mad"});
    root.wasGeneric |= opcode == "cvta" && instruction.has("to");
    return root;
  }

  const std::function<bool(std::uint32_t)>& isPointer_;
  std::map<std::uint32_t, Root> roots_;
};

/// `position` counts the instruction's addresses.
AddressUse useBy(const ir::Instruction& instruction, std::size_t position) {
  constexpr std::uint64_t kRowBytes = 16;
  const std::string_view opcode = instruction.opcode();
  const bool isBulk = instruction.has("bulk");
  const bool isBarrier = opcode == "mbarrier" || instruction.has("mbarrier") || (isBulk && position == 2);
  const bool isRow = opcode == "ldmatrix" || opcode == "stmatrix";
  const ir::Space named = instruction.space(isBarrier ? 0 : position);

  AddressUse use{.isGeneric = named == ir::Space::Generic, .isCommon = isBarrier || isBulk || opcode == "wmma"};
  use.space = isBarrier || isRow || named == ir::Space::SharedCluster ? ir::Space::Shared
              : use.isGeneric                                         ? ir::Space::Global
                                                                      : named;
  const ir::Type type =
      partTypeOf(instruction.mnemonic->types.empty() ? ir::Type::U32 : instruction.mnemonic->types.back());
  if (ir::bitsOf(type) >= 8 && ir::bitsOf(type) <= 64 && type != ir::Type::TF32)
    use.type = ir::kindOf(type) == ir::TypeKind::Bits ? ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)) : type;
  use.alignment = std::max(1U, ir::bytesOf(instruction.type())) * instruction.vectorLength();
  if (isBarrier)
    use.alignment = ir::bytesOf(use.type = ir::Type::U64);
  else if (isRow || isBulk)
    use.alignment = kRowBytes;
  else if (opcode == "cp" && instruction.operands.size() > 2)
    use.alignment = std::clamp<std::uint64_t>(instruction.operands[2].value, 4, kRowBytes);
  use.alignment = std::max<std::uint64_t>(use.alignment, ir::bytesOf(use.type));
  return use;
}

} // namespace

std::map<std::uint32_t, AddressUse> findAddressUses(const ir::Function& function,
                                                    const std::function<bool(std::uint32_t)>& isPointer) {
  constexpr std::uint64_t kFarthestOffset = 1 << 15;
  std::map<std::uint32_t, AddressUse> uses;
  RootTracker tracker(isPointer);
  for (const ir::Instruction& instruction : function.body) {
    std::size_t position = 0;
    for (const ir::Operand& operand : instruction.operands) {
      if (!operand.is(OperandKind::Address))
        continue;
      AddressUse here = useBy(instruction, position++);
      here.start = operand.value < kFarthestOffset ? operand.value : 0;
      const Root root = tracker.rootOf(operand.elements[0]);
      if (!root.index || (here.space != ir::Space::Global && here.space != ir::Space::Shared))
        continue;
      AddressUse& use = uses.try_emplace(*root.index, here).first->second;
      use.isGeneric |= root.wasGeneric;
      use.isCommon |= here.isCommon || root.hasOffsets;
      use.alignment = std::max(use.alignment, here.alignment);
      use.start = std::min(use.start, here.start);
      use.extent = std::max(use.extent, here.start + here.alignment);
    }
    tracker.pass(instruction);
  }
  return uses;
}

} // namespace ptxi::repl
