#pragma once

#include "ir/module.h"
#include "paste/snippet.h"

namespace ptxi::paste {

/// A snippet once it is assembled, with its operands' registers as the first of the function's.
struct AssembledSnippet {
  const ir::Function& function;
  /// Where the snippet's text begins in what was assembled.
  std::uint32_t offset = 0;
};

/// Warns of a `//` comment that swallows the next literal. It needs no assembly, which that mistake often breaks.
std::vector<Diagnostic> findSwallowedLiterals(const Paste& paste);

/// What one paste leaves for the next of the carry flag.
struct CarrySource {
  /// The statement that set it last, if that is not volatile.
  std::optional<Location> looseStatement;
  /// Whether a subtraction set it, if anything has.
  std::optional<bool> isBorrow;
};

/// Warns of the other mistakes that nvcc compiles without a word.
std::vector<Diagnostic> findMistakes(const Paste& paste, const Snippet& snippet, AssembledSnippet assembled,
                                     CarrySource& carry);

} // namespace ptxi::paste
