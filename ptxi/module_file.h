#pragma once

#include "arch/arch.h"
#include "ir/module.h"

namespace ptxi::cli {

/// A file, or standard input for "-", as text. Throws Error.
std::shared_ptr<const SourceFile> readSource(const std::string& path);

/// Assembles a module, or a snippet for `snippetTarget`, and shows the warnings. Throws Error.
std::shared_ptr<const ir::Module> assembleSource(std::shared_ptr<const SourceFile> source, ir::Target snippetTarget);

/// Says so if `arch` is not the architecture that the module was written for. `chosen`: by the user.
void noteArchMismatch(const ir::Module& module, const arch::Arch& arch, bool chosen);

/// The rules that a module runs under unless others are chosen.
const arch::Arch& ownArchOf(const ir::Module& module);

/// Says so if the module uses tensor cores whose rules were never checked against a GPU.
void noteUnmeasuredTensorCores(const ir::Module& module, const arch::Arch& arch);

} // namespace ptxi::cli
