#include "lower/program.h"

#include "analysis/needs.h"
#include "lower/lower.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace ptxi::lower {

Program::Program(std::shared_ptr<const ir::Module> module, const arch::Arch& arch, machine::GlobalMemory& memory,
                 const Imports& imports)
    : module_(std::move(module)), arch_(arch), memory_(memory), regions_(module_->variables.size()) {
  std::vector<std::uint32_t> made;
  for (std::uint32_t index = 0; index < regions_.size(); ++index) {
    const ir::Variable& variable = module_->variables[index];
    if (variable.space != ir::Space::Global && variable.space != ir::Space::Const)
      continue;
    if (const auto imported = imports.find(variable.name); imported != imports.end()) {
      regions_[index] = imported->second;
    } else if (variable.linkage != ir::Linkage::Extern) {
      regions_[index] = &allocate(variable);
      made.push_back(index);
    }
  }
  for (const std::uint32_t index : made)
    relocate(module_->variables[index], *regions_[index]);
}

machine::Region& Program::allocate(const ir::Variable& variable) {
  try {
    machine::Region& region = memory_.allocate({.name = variable.name,
                                                .size = variable.size,
                                                .zeroed = true,
                                                .kind = machine::Region::Kind::Variable,
                                                .space = variable.space,
                                                .alignment = variable.alignment});
    machine::GlobalMemory::write(region, 0, variable.initialiser);
    return region;
  } catch (const Error& error) {
    throw Error(error.status(), error.diagnostics().front().message, module_->source->locate(variable.range));
  }
}

machine::Address Program::addressOf(std::uint32_t variable) const {
  if (regions_[variable] == nullptr)
    throw Error(Status::Unsupported,
                concat(quote(demangle(module_->variables[variable].name)),
                       " is defined outside this module, and no other module was linked"),
                module_->source->locate(module_->variables[variable].range));
  return regions_[variable]->base;
}

void Program::relocate(const ir::Variable& variable, machine::Region& region) const {
  for (const ir::Relocation& relocation : variable.relocations) {
    const ir::Operand& target = relocation.target;
    machine::Address address = machine::addressOfFunction(target.index);
    if (target.is(ir::Operand::Kind::Variable))
      address =
          addressOf(target.index) - (target.generic ? 0 : machine::windowOf(module_->variables[target.index].space));
    address = (address + target.value) >> relocation.shift;
    std::memcpy(region.bytes + relocation.offset, &address, relocation.size);
  }
}

machine::Region* Program::symbol(std::string_view name) const {
  for (const bool demangled : {false, true})
    for (std::uint32_t index = 0; index < regions_.size(); ++index) {
      const std::string& own = module_->variables[index].name;
      if (regions_[index] != nullptr && (demangled ? demangle(own) == name : own == name))
        return regions_[index];
    }
  return nullptr;
}

const machine::Needs& Program::needsOf(std::uint32_t kernel) {
  const auto [entry, isNew] = needs_.try_emplace(kernel);
  if (isNew)
    entry->second = analysis::needsOf(*module_, analysis::reachOf(*module_, kernel));
  return entry->second;
}

const machine::Kernel& Program::kernel(std::uint32_t function, std::uint32_t dynamicSharedBytes,
                                       const Options& options) {
  std::unique_ptr<machine::Kernel>& kernel = kernels_[{function, dynamicSharedBytes, options}];
  if (!kernel)
    kernel = lowerKernel(*this, function, dynamicSharedBytes, options);
  return *kernel;
}

} // namespace ptxi::lower
