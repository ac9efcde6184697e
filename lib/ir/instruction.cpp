#include "ir/instruction.h"

#include "support/text.h"

#include <algorithm>

namespace ptxi::ir {
namespace {

std::vector<const Operand*> registersWhere(const std::vector<Operand>& operands, bool (*wanted)(const Operand&)) {
  std::vector<const Operand*> found;
  forEachOperand(operands, [&](const Operand& operand) {
    if (operand.is(Operand::Kind::Register) && wanted(operand))
      found.push_back(&operand);
  });
  return found;
}

} // namespace

Mnemonic Mnemonic::parse(std::string_view text) {
  const std::vector<std::string_view> words = split(text, '.');
  Mnemonic mnemonic{std::string(text), std::string(words.front()), {words.begin() + 1, words.end()}, {}};
  for (const std::string& modifier : mnemonic.modifiers)
    if (const auto type = typeNamed(modifier))
      mnemonic.types.push_back(*type);
  return mnemonic;
}

bool Instruction::has(std::string_view modifier) const {
  return std::find(mnemonic->modifiers.begin(), mnemonic->modifiers.end(), modifier) != mnemonic->modifiers.end();
}

unsigned Instruction::choice(std::initializer_list<std::string_view> choices) const {
  return std::find_if(choices.begin(), choices.end(), [&](std::string_view word) { return has(word); }) -
         choices.begin();
}

Space Instruction::space(std::size_t position) const {
  for (const std::string& modifier : mnemonic->modifiers)
    if (const auto named = spaceNamed(modifier); named && position-- == 0)
      return *named;
  return Space::Generic;
}

unsigned Instruction::vectorLength() const {
  const unsigned which = choice({"v2", "v4", "v8"});
  return which < 3 ? 2U << which : 1;
}

const Operand* Instruction::operandIn(Role role) const {
  for (std::size_t i = 0; i < operands.size(); ++i)
    if (effects->useOf(i).role == role && !operands[i].is(Operand::Kind::Absent))
      return &operands[i];
  return nullptr;
}

std::vector<const Operand*> Instruction::registersRead() const {
  return registersWhere(operands, [](const Operand& operand) { return operand.read; });
}

std::vector<const Operand*> Instruction::registersWritten() const {
  return registersWhere(operands, [](const Operand& operand) { return operand.written; });
}

} // namespace ptxi::ir
