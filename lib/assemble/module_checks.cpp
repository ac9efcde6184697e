#include "assemble/module_checks.h"

#include "arch/arch.h"
#include "assemble/assemble.h"
#include "assemble/matching/spelling.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxi::assemble {
namespace {

std::uint64_t placeAfter(std::uint64_t bytes, const ir::Variable& variable) {
  return llvm::SaturatingAdd(llvm::alignTo(bytes, variable.alignment), variable.size);
}

void checkConstBytes(const ModuleBuilder& module) {
  constexpr std::uint64_t kMost = 64 << 10;
  std::uint64_t bytes = 0;
  for (const ir::Variable& variable : std::span(module.module.variables).subspan(module.firstVariable))
    if (variable.space == ir::Space::Const && variable.linkage != ir::Linkage::Extern &&
        (bytes = placeAfter(bytes, variable)) > kMost)
      fail(module.textOf(variable.range), "the module's .const variables take ", bytes, " bytes, more than the ",
           byteSize(kMost), " there are");
}

/// What a function's body names.
struct Uses {
  std::set<std::uint32_t> functions;
  std::set<std::uint32_t> shared;
  /// An instruction of tcgen05 for one block, and one for a pair.
  std::array<const ir::Instruction*, 2> ofGroup{};
};

Uses usesOf(const ir::Function& function, const ir::Module& module) {
  Uses uses;
  for (const ir::Instruction& instruction : function.body) {
    if (instruction.effects != nullptr && instruction.effects->async == ir::AsyncClass::TensorMemory)
      if (const unsigned group = instruction.choice({"cta_group::1", "cta_group::2"}); group < uses.ofGroup.size())
        uses.ofGroup[group] = &instruction;
    forEachOperand(instruction.operands, [&](const ir::Operand& operand) {
      if (operand.is(ir::Operand::Kind::Function))
        uses.functions.insert(operand.index);
      else if (operand.is(ir::Operand::Kind::Variable) && module.variables[operand.index].space == ir::Space::Shared)
        uses.shared.insert(operand.index);
    });
  }
  return uses;
}

Uses reachedFrom(std::uint32_t kernel, const std::map<std::uint32_t, Uses>& uses) {
  Uses all = {.functions = {kernel}};
  for (std::vector<std::uint32_t> pending = {kernel}; !pending.empty();) {
    const Uses& next = uses.at(pending.back());
    pending.pop_back();
    all.shared.insert(next.shared.begin(), next.shared.end());
    for (unsigned group = 0; group < all.ofGroup.size(); ++group)
      all.ofGroup[group] = next.ofGroup[group] != nullptr ? next.ofGroup[group] : all.ofGroup[group];
    for (const std::uint32_t callee : next.functions)
      if (all.functions.insert(callee).second)
        pending.push_back(callee);
  }
  return all;
}

void checkBlockGroups(const ModuleBuilder& module, const std::map<std::uint32_t, Uses>& uses) {
  if (std::ranges::none_of(uses, [](const auto& entry) { return entry.second.ofGroup[1] != nullptr; }))
    return;
  for (const auto& entry : uses) {
    const ir::Function& kernel = module.module.functions[entry.first];
    if (!kernel.isKernel)
      continue;
    if (const auto [single, pair] = reachedFrom(entry.first, uses).ofGroup; single != nullptr && pair != nullptr)
      fail(module.textOf(pair->range), "all tcgen05 instructions of a kernel must have the same .cta_group, but ",
           quote(kernel.name), " also has ", quote(single->mnemonic->text));
  }
}

void checkSharedBytes(const ModuleBuilder& module, const std::map<std::uint32_t, Uses>& uses) {
  const ir::Target target = module.dialect.target;
  const std::uint64_t most = target.suffix == 'a' ? arch::archFor(target).maxSharedBytes : arch::kPortableSharedBytes;
  const std::vector<ir::Variable>& variables = module.module.variables;
  std::uint64_t total = 0;
  for (const ir::Variable& variable : std::span(variables).subspan(module.firstVariable))
    if (variable.space == ir::Space::Shared && total <= most)
      total = placeAfter(total, variable);
  for (const auto& entry : uses) {
    const ir::Function& kernel = module.module.functions[entry.first];
    if (!kernel.isKernel || total <= most)
      continue;
    std::uint64_t bytes = 0;
    for (const std::uint32_t index : reachedFrom(entry.first, uses).shared)
      if (bytes = placeAfter(bytes, variables[index]); bytes > most)
        fail(module.textOf(variables[index].range), quote(kernel.name), " declares ", bytes,
             " bytes of .shared memory, more than the ", byteSize(most),
             " allowed; larger amounts must be dynamic ('.extern .shared')");
  }
}

/// The driver links these. Those that ptxi lacks stop the kernels that reach them.
bool isOfDeviceRuntime(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name.starts_with("__assert") ||
         name.starts_with("cuda") || name.starts_with("__cuda");
}

std::string whyMissing(const ir::Instruction& instruction, Dialect dialect) {
  if (instruction.form == ir::Instruction::kNone)
    return {};
  const std::span<const Row> rows = rowsOf(instruction.opcode());
  const auto row = std::ranges::find(rows, instruction.form, &Row::index);
  // Code for an old target keeps running on GPUs whose own target has lost the instruction.
  if (row->form->gate.removedInVersion != 0)
    dialect.version = std::min<ir::Version>(dialect.version, row->form->gate.removedInVersion - 1);
  std::string why = whyUnavailable(*row, *instruction.mnemonic, dialect);
  forEachOperand(instruction.operands, [&](const ir::Operand& operand) {
    if (!operand.is(ir::Operand::Kind::Special) || !why.empty())
      return;
    const ir::SpecialRegister& special = describe(static_cast<ir::Special>(operand.index));
    if (const std::string closed = whyClosed(special.gate, dialect); !closed.empty())
      why = concat(special.name, ' ', closed);
  });
  return why;
}

} // namespace

void checkModule(ModuleBuilder& module) {
  const std::vector<ir::Function>& functions = module.module.functions;
  checkConstBytes(module);
  std::map<std::uint32_t, Uses> uses;
  for (std::uint32_t index = module.firstFunction; index < functions.size(); ++index) {
    const ir::Function& function = functions[index];
    if (!function.hasBody && function.linkage != ir::Linkage::Extern)
      fail(module.textOf(function.range), quote(function.name),
           " is never defined; give it a body, or declare it .extern");
    uses[index] = usesOf(function, module.module);
  }
  checkSharedBytes(module, uses);
  checkBlockGroups(module, uses);
}

void requireDefinitions(const ModuleBuilder& module, std::size_t firstFunction, std::string_view complaint) {
  const std::vector<ir::Function>& functions = module.module.functions;
  const auto isMissing = [](const ir::Function& function) {
    return !function.hasBody && !isOfDeviceRuntime(function.name);
  };
  if (std::ranges::none_of(std::span(functions).subspan(firstFunction), isMissing))
    return;
  for (const ir::Function& function : std::span(functions).subspan(firstFunction))
    for (const std::uint32_t used : usesOf(function, module.module).functions)
      if (isMissing(functions[used]))
        fail(module.textOf(functions[used].range), quote(functions[used].name), complaint);
}

ir::Version versionOfSnippet(const ir::Module& module, ir::Target target) {
  ir::Version version = kNewestWholeVersion;
  std::set<std::pair<const ir::Mnemonic*, std::uint32_t>> seen;
  for (const ir::Function& function : module.functions)
    for (const ir::Instruction& instruction : function.body)
      if (seen.emplace(instruction.mnemonic, instruction.form).second)
        while (version < kNewestVersion && !whyMissing(instruction, {version, target}).empty())
          ++version;
  return version;
}

std::vector<Diagnostic> missingOn(ir::Target target, const ir::Module& module,
                                  std::span<const std::uint32_t> functions) {
  std::vector<Diagnostic> errors;
  if (target == module.target)
    return errors;
  std::set<std::pair<const ir::Mnemonic*, std::uint32_t>> seen;
  for (const std::uint32_t index : functions)
    for (const ir::Instruction& instruction : module.functions[index].body) {
      bool readsSpecial = false;
      forEachOperand(instruction.operands,
                     [&](const ir::Operand& one) { readsSpecial |= one.is(ir::Operand::Kind::Special); });
      if (!seen.emplace(instruction.mnemonic, instruction.form).second && !readsSpecial)
        continue;
      if (std::string why = whyMissing(instruction, {module.version, target});
          !why.empty() && errors.size() < kMostErrors)
        errors.push_back({Severity::Error, module.source->locate(instruction.range), std::move(why)});
    }
  return errors;
}

} // namespace ptxi::assemble
