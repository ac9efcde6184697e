#pragma once

#include "ir/module.h"

namespace ptxi::assemble {

/// The IR in the format "ptxi-ir", version 1, which docs/reference/assembler.md describes.
std::string printJson(const ir::Module& module);

} // namespace ptxi::assemble
