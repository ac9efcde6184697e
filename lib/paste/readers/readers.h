#pragma once

#include "paste/paste.h"

// Each reader adds the statements that it finds in Paste::source.
namespace ptxi::paste {

void readC(Paste& paste, Definitions& definitions, const Lookup& variables);
/// Triton, CuTe DSL and Numba.
void readPython(Paste& paste, const Definitions& definitions, const Lookup& variables);
/// Rust's own `asm!`, and cuda-oxide's `ptx_asm!`.
void readRust(Paste& paste);
/// LLVM IR and MLIR.
void readLlvm(Paste& paste);

/// Gives an operand the access and the letter of a constraint in C's syntax, such as "=r".
void readConstraint(Paste& paste, Operand& operand, Tokens literals, bool isOutput);

Statement barePtx(const SourceFile& source, SourceRange range);

/// The C statement whose keyword is the token at `index`, which then moves past it.
Statement readAsmStatement(Paste& paste, Tokens tokens, std::size_t& index);

} // namespace ptxi::paste
