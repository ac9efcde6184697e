#pragma once

// Compiles device code that is text in memory, and hands the compiler's errors back as data.

#include "ir/target.h"
#include "toolchain/compilers.h"

#include <string>
#include <vector>

namespace ptxi::toolchain {

/// What the PTX's `.file` calls the text.
inline constexpr std::string_view kTextName = "paste.cu";

struct CompilerError {
  unsigned line = 0; ///< In the text; 0 if the error is elsewhere.
  unsigned column = 0;
  std::string message;
  std::string unknownName; ///< If that is what the error is about.
};

struct CompiledText {
  std::string ptx;
  std::vector<CompilerError> errors; ///< Empty if it compiled.
};

/// `header` comes before `text`. Throws Error if the compiler cannot be started.
CompiledText compileText(Compiler compiler, std::string_view header, std::string_view text, ir::Target target);

} // namespace ptxi::toolchain
