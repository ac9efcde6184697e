#pragma once

#include "paste/paste.h"

namespace ptxi::paste {

/// Carries out #define, #undef and #if as nvcc does when it compiles for `target`, and expands the macros. Other
/// directives are dropped. If only macros that nobody defined keep all asm statements out, it assumes them, and says
/// so. Throws Error.
void preprocess(Paste& paste, ir::Target target, Macros& macros);

} // namespace ptxi::paste
