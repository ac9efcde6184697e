// The last error, and the names of errors.

#include "cuda/entry.h"

#include <utility>

namespace ptxi::cuda {
namespace {

const char* textInRuntime(Code code, const char* CodeText::*which) {
  const CodeText* known = textOf(code);
  return known != nullptr && known->runtimeName != nullptr ? known->*which : "unrecognized error code";
}

Code describeCode(Code code, const char** text, const char* CodeText::*which) {
  const CodeText* known = textOf(code);
  if (text == nullptr)
    return Code::InvalidValue;
  *text = known != nullptr && known->driverName != nullptr ? known->*which : nullptr;
  return *text != nullptr ? Code::Success : Code::InvalidValue;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaPeekAtLastError() { return lastError(); }

PTXI_ENTRY Code cudaGetLastError() { return std::exchange(lastError(), Code::Success); }

PTXI_ENTRY const char* cudaGetErrorName(Code code) { return textInRuntime(code, &CodeText::runtimeName); }

PTXI_ENTRY const char* cudaGetErrorString(Code code) { return textInRuntime(code, &CodeText::description); }

PTXI_ENTRY Code cuGetErrorName(Code code, const char** text) { return describeCode(code, text, &CodeText::driverName); }

PTXI_ENTRY Code cuGetErrorString(Code code, const char** text) {
  return describeCode(code, text, &CodeText::description);
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
