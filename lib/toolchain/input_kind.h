#pragma once

// What a file holds. Its code decides that, and never its comments.

#include "support/source.h"

namespace ptxi::toolchain {

enum class InputKind : std::uint8_t {
  Ptx,          ///< A module, or a snippet with something to launch it by: functions, variables or options.
  Instructions, ///< Loose lines of PTX whose only results are their registers.
  InlineAsm,    ///< Inline assembly in C, Python, Rust or LLVM IR.
  CudaKernels,  ///< CUDA C++ without a `main`.
  CudaProgram,
};

InputKind kindOf(const SourceFile& source);

inline bool isCudaPath(std::string_view path) { return path.ends_with(".cu"); }

/// The text after each `// ptxi:` that begins a line. These lines are options, not comments.
std::vector<SourceRange> findOptionLines(std::string_view text);

} // namespace ptxi::toolchain
