#pragma once

#include "ir/target.h"
#include "paste/c/macros.h"
#include "support/diagnostic.h"

namespace ptxi::paste {

/// Carries out #define, #undef and #if as nvcc does when it compiles for `target`, and expands the macros. Other
/// directives are dropped. If only macros that nobody defined keep all asm statements out, it assumes them, and says
/// so. Throws Error.
SourcePtr preprocess(const SourcePtr& source, ir::Target target, Macros& macros, std::vector<Diagnostic>& remarks);

} // namespace ptxi::paste
