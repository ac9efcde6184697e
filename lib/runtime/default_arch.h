#pragma once

// The rules that code runs under when the user has chosen none. Code without a target gets arch::defaultArch.

#include "arch/arch.h"
#include "ir/module.h"

namespace ptxi::runtime {

const arch::Arch& defaultArchFor(const ir::Module& module);

/// For a CUDA program, given the newest target that it has PTX for. A card has all the features of its generation.
const arch::Arch& defaultArchForProgram(std::optional<unsigned> newestSm);

} // namespace ptxi::runtime
