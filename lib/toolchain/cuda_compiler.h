#pragma once

#include "ir/target.h"

#include <string>
#include <vector>

namespace ptxi::toolchain {

/// Compiles a .cu file with line information. It uses $CUDACXX, or else the nvcc that it finds, or else clang.
class CudaCompiler {
public:
  /// `flags` go to the compiler. Unless they name an architecture, it compiles for the nearest that it has to `target`.
  /// Throws an Error that says what to install.
  CudaCompiler(std::string path, ir::Target target, std::vector<std::string> flags);
  CudaCompiler(const CudaCompiler&) = delete;
  CudaCompiler& operator=(const CudaCompiler&) = delete;
  ~CudaCompiler();

  /// The PTX of the file's kernels. The compiler's own messages go to standard error. Throws Error.
  std::string compileKernels() const;
  /// Builds the whole program, and returns a path to it that is valid in this process and its children, even after
  /// the compiler's files are gone. Throws Error.
  std::string buildProgram() const;

private:
  std::vector<std::string> nvccFlags() const;
  std::vector<std::string> clangFlags() const;
  bool flagsNameArch() const;
  /// Returns the path of the output.
  std::string compile(std::vector<std::string> flags) const;

  std::string path_;
  ir::Target target_;
  std::vector<std::string> flags_;
  std::string compiler_;
  bool isClang_ = false;
  std::string folder_; ///< Temporary.
};

} // namespace ptxi::toolchain
