#include "cuda/code.h"

#include <algorithm>

namespace ptxi::cuda {

const CodeText* textOf(Code code) {
  static constexpr CodeText kTexts[] = {
#include "cuda/code_texts.inc"
  };
  const auto* found = std::ranges::find(kTexts, code, &CodeText::code);
  return found == std::end(kTexts) ? nullptr : found;
}

} // namespace ptxi::cuda
