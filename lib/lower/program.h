#pragma once

#include "lower/options.h"
#include "machine/code.h"
#include "machine/memory/global_memory.h"

namespace ptxi::lower {

/// Regions that stand in for a module's .global and .const variables of the same names.
using Imports = std::map<std::string, machine::Region*, std::less<>>;

/// A module whose .global and .const variables have their places in memory. Kernels are lowered when first launched.
class Program {
public:
  /// `arch` and `memory` must outlive it. Throws Error if the variables do not fit.
  Program(std::shared_ptr<const ir::Module> module, const arch::Arch& arch, machine::GlobalMemory& memory,
          const Imports& imports = {});

  const ir::Module& module() const { return *module_; }
  const std::shared_ptr<const ir::Module>& sharedModule() const { return module_; }
  const arch::Arch& arch() const { return arch_; }
  machine::GlobalMemory& memory() const { return memory_; }

  /// By index in Module::variables; null for one in another space, or defined elsewhere.
  machine::Region* regionOf(std::uint32_t variable) const { return regions_[variable]; }
  /// Its generic address. Throws Error if it is defined elsewhere.
  machine::Address addressOf(std::uint32_t variable) const;
  /// By mangled or demangled name; null if there is none.
  machine::Region* symbol(std::string_view name) const;

  /// Counts a launch of the kernel, and returns how many it has counted.
  std::uint64_t countLaunch(std::uint32_t kernel) { return ++launches_[kernel]; }

  /// What a kernel needs, which its checkers are chosen by before it is lowered.
  const machine::Needs& needsOf(std::uint32_t kernel);

  /// Throws Error if the kernel can reach something that ptxi or the architecture lacks.
  const machine::Kernel& kernel(std::uint32_t function, std::uint32_t dynamicSharedBytes, const Options& options = {});

private:
  machine::Region& allocate(const ir::Variable& variable);
  void relocate(const ir::Variable& variable, machine::Region& region) const;

  std::shared_ptr<const ir::Module> module_;
  const arch::Arch& arch_;
  machine::GlobalMemory& memory_;
  std::vector<machine::Region*> regions_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, Options>, std::unique_ptr<machine::Kernel>> kernels_;
  std::map<std::uint32_t, machine::Needs> needs_;
  std::map<std::uint32_t, std::uint64_t> launches_;
};

} // namespace ptxi::lower
