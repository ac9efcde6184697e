#pragma once

#include "ir/module.h"
#include "support/diagnostic.h"

namespace ptxi::assemble {

/// No list of errors is longer.
inline constexpr std::size_t kMostErrors = 20;

struct Options {
  /// For text without a header of its own.
  ir::Target snippetTarget = {90, 'a'};
  /// In a snippet, declare unknown registers with the type of their first use.
  bool inferRegisters = false;
  /// Registers that a snippet has without declaring them. They are the first of its Function::registers, used or not.
  std::vector<ir::Register> predeclared;
  /// The text is several modules, each with its own .version, which are to be linked into one.
  bool links = false;
};

struct Assembly {
  std::shared_ptr<const ir::Module> module;
  std::vector<Diagnostic> diagnostics; ///< Warnings and notes.
};

/// Parses and verifies a module or a snippet. Throws Error with every fault found. Valid instructions outside the
/// subset are no fault here: they stay in the IR with no form, and stop the kernels that can reach them.
Assembly assemble(std::shared_ptr<const SourceFile> source, const Options& options = {});

/// An error for each instruction of `functions` (indices into Module::functions) that `target` lacks.
std::vector<Diagnostic> missingOn(ir::Target target, const ir::Module& module,
                                  std::span<const std::uint32_t> functions);

} // namespace ptxi::assemble
