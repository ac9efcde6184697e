#pragma once

#include <cstdint>
#include <string>

namespace ptxi::toolchain {

/// clang answers in a tenth of nvcc's time, and nvcc knows all of CUDA.
enum class Compiler : std::uint8_t { Clang, Nvcc };

/// Empty if it is not installed. If $CUDACXX names a compiler, there is no other.
std::string findCompiler(Compiler compiler);

} // namespace ptxi::toolchain
