#include "analysis/reach.h"

#include "assemble/assemble.h"
#include "isa/control/device_runtime.h"
#include "support/text.h"

#include <set>
#include <utility>

namespace ptxi::analysis {
namespace {

using Kind = ir::Operand::Kind;

std::vector<std::uint32_t> functionsWhoseAddressIsTaken(const ir::Module& module) {
  std::vector<std::uint32_t> taken;
  const auto note = [&](const ir::Operand& operand) {
    if (operand.is(Kind::Function) && !module.functions[operand.index].isKernel)
      taken.push_back(operand.index);
  };
  for (const ir::Variable& variable : module.variables)
    for (const ir::Relocation& relocation : variable.relocations)
      note(relocation.target);
  for (const ir::Function& function : module.functions)
    for (const ir::Instruction& instruction : function.body)
      if (!instruction.effects->isCall())
        ir::forEachOperand(instruction.operands, note);
  return taken;
}

std::vector<std::uint32_t> indicesOf(const std::vector<bool>& marks) {
  std::vector<std::uint32_t> indices;
  for (std::uint32_t i = 0; i < marks.size(); ++i)
    if (marks[i])
      indices.push_back(i);
  return indices;
}

void requireDefinition(const ir::Module& module, const ir::Function& function) {
  if (function.hasBody || isa::runtimeFunctionNamed(function.name) != nullptr)
    return;
  const std::string name = quote(demangle(function.name));
  const bool ofRuntime = function.name.starts_with("cuda") || function.name.starts_with("__cuda");
  throw Error(Status::Unsupported,
              ofRuntime ? concat(name, " is a function of the device runtime that ptxi lacks")
                        : concat(name, " is defined outside this module, and is no function of the device runtime"),
              module.source->locate(function.range));
}

} // namespace

Reach reachOf(const ir::Module& module, std::uint32_t kernel) {
  std::vector<bool> functions(module.functions.size());
  // A snippet's declarations are there to be looked at, used or not.
  std::vector<bool> variables(module.variables.size(), module.isSnippet);
  std::vector<std::uint32_t> pending;
  const auto reach = [&](std::uint32_t function) {
    if (!functions[function])
      pending.push_back(function);
    functions[function] = true;
  };
  bool reservedShared = false;
  const auto noteVariable = [&](const ir::Operand& operand) {
    const auto special = static_cast<ir::Special>(operand.index);
    reservedShared |= operand.is(Kind::Special) &&
                      (special == ir::Special::ReservedSmemOffset || special == ir::Special::ReservedSmemOffsetBegin);
    if (operand.is(Kind::Variable))
      variables[operand.index] = true;
  };
  bool callsIndirectly = false;
  for (reach(kernel); !pending.empty();) {
    const ir::Function& function = module.functions[pending.back()];
    pending.pop_back();
    ir::forEachOperand(function.parameters, noteVariable);
    ir::forEachOperand(function.results, noteVariable);
    for (const ir::Instruction& instruction : function.body) {
      ir::forEachOperand(instruction.operands, noteVariable);
      if (!instruction.effects->isCall())
        continue;
      if (instruction.operands[1].is(Kind::Function))
        reach(instruction.operands[1].index);
      else if (!std::exchange(callsIndirectly, true))
        for (const std::uint32_t callee : functionsWhoseAddressIsTaken(module))
          reach(callee);
    }
  }
  return {indicesOf(functions), indicesOf(variables), reservedShared};
}

void requireRunnable(const ir::Module& module, const Reach& reach, const arch::Arch& arch) {
  constexpr std::size_t kMostNamed = 10;
  std::vector<Diagnostic> refusals;
  std::set<const ir::Mnemonic*> named;
  for (const std::uint32_t index : reach.functions) {
    requireDefinition(module, module.functions[index]);
    for (const ir::Instruction& instruction : module.functions[index].body)
      if (instruction.form == ir::Instruction::kNone && named.size() < kMostNamed &&
          named.insert(instruction.mnemonic).second)
        refusals.push_back(
            {Severity::Error, module.source->locate(instruction.range),
             concat(quote(instruction.mnemonic->text), " is valid PTX, but outside the subset that ptxi runs")});
  }
  if (!refusals.empty())
    throw Error(Status::Unsupported, std::move(refusals));

  const bool older = !ir::includes(arch.target, module.target);
  if (auto missing = older ? assemble::missingOn(arch.target, module, reach.functions) : std::vector<Diagnostic>();
      !missing.empty())
    throw Error(Status::Invalid, std::move(missing));
}

} // namespace ptxi::analysis
