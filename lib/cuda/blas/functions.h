#pragma once

#include <map>
#include <string>

namespace ptxi::cuda::blas {

/// The stand-in's function for that of cuBLAS or cuBLASLt with this name, or null.
void* functionNamed(std::string_view name);

/// Most functions come in several types and with two widths of integer, so they are templates, and are listed here
/// instead of being exported.
class FunctionTable {
public:
  /// `name` is without "cublas".
  template <class Function>
  void add(const std::string& name, Function* function) {
    functions_["cublas" + name] = reinterpret_cast<void*>(function);
  }

  /// A function that takes `int`s, and its twin for 64-bit integers.
  template <class Narrow, class Wide>
  void add(const std::string& name, Narrow* narrow, Wide* wide) {
    add(name, narrow);
    add(name + "_64", wide);
  }

private:
  friend void* functionNamed(std::string_view name);

  std::map<std::string, void*, std::less<>> functions_;
};

// Each is in the file of its topic.
void addHandleFunctions(FunctionTable& table);
void addVectorFunctions(FunctionTable& table);
void addMatrixFunctions(FunctionTable& table);
void addLtFunctions(FunctionTable& table);

} // namespace ptxi::cuda::blas
