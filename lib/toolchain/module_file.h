#pragma once

#include "arch/arch.h"
#include "assemble/assemble.h"

namespace ptxi::toolchain {

/// A file, or standard input for "-", as text. Throws Error.
std::shared_ptr<const SourceFile> readSource(const std::string& path);

/// Assembles a module, or a snippet for `snippetTarget`. Throws Error.
assemble::Assembly assembleSource(std::shared_ptr<const SourceFile> source, ir::Target snippetTarget);

/// Says so if `arch` is not the architecture that the module was written for. `chosen`: by the user.
std::vector<Diagnostic> notesOnArchMismatch(const ir::Module& module, const arch::Arch& arch, bool chosen);

/// Says so if some kernel uses tensor cores whose rules were never checked against a GPU.
std::vector<Diagnostic> notesOnTensorCores(const ir::Module& module, const arch::Arch& arch);

} // namespace ptxi::toolchain
