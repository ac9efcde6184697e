#pragma once

#include "elf/elf_file.h"

namespace ptxi::cli {

/// The functions of NVIDIA's runtime in an x86-64 file that has it linked in, but has no symbols for it. There are none
/// unless the runtime is laid out as those of CUDA 12.9 to 13.5 are.
std::vector<elf::Function> functionsOfStrippedRuntime(std::string_view file);

} // namespace ptxi::cli
