#include "toolchain/compilers.h"

#include "support/text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

namespace ptxi::toolchain {
namespace {

std::string programNamed(const std::string& name) {
  const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name);
  return path && llvm::sys::fs::can_execute(*path) ? *path : "";
}

} // namespace

std::string findCompiler(Compiler compiler) {
  if (const char* chosen = std::getenv("CUDACXX"); chosen != nullptr && *chosen != '\0') {
    const bool isClang = std::string_view(llvm::sys::path::filename(chosen)).starts_with("clang");
    return isClang == (compiler == Compiler::Clang) ? programNamed(chosen) : "";
  }
  if (compiler == Compiler::Clang)
    return programNamed("clang++");
  std::string path = programNamed("nvcc");
  for (const char* toolkit :
       std::initializer_list<const char*>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"})
    if (path.empty() && toolkit != nullptr)
      path = programNamed(concat(toolkit, "/bin/nvcc"));
  return path;
}

} // namespace ptxi::toolchain
