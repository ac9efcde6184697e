#pragma once

#include "paste/paste.h"

// Each reader adds the statements that it finds in Paste::source.
namespace ptxi::paste {

void readC(Paste& paste, Definitions& definitions, const Lookup& variables);
/// Triton, CuTe DSL and Numba.
void readPython(Paste& paste);
void readRust(Paste& paste);
void readLlvm(Paste& paste);

Statement barePtx(const SourceFile& source, SourceRange range);

/// The C statement whose keyword is the token at `index`, which then moves past it.
Statement readAsmStatement(Paste& paste, Tokens tokens, std::size_t& index);

} // namespace ptxi::paste
