#pragma once

#include "native/allocate.h"

#include <memory>

namespace ptxi::native {

/// Encodes steps as handlers. Their memory is writable until `finish`, and executable after it, but never both.
class Assembler {
public:
  /// Null unless the host has AVX2 and this build has Xbyak.
  static std::unique_ptr<Assembler> forHost();
  virtual ~Assembler() = default;

  /// A handler's arguments, and one more.
  using Closure = const machine::Op* (*)(machine::Warp&, const machine::Op&, LaneMask, const void* context);

  // These add a handler, and return where it lies.
  /// It takes the steps, and returns `next`.
  virtual std::size_t addSteps(const Steps& steps, const machine::Op* next) = 0;
  virtual std::size_t addClosure(Closure function, const void* context) = 0;

  /// False if the system forbids generated code.
  virtual bool finish() = 0;
  /// Only after `finish`, and for as long as the assembler lives.
  virtual machine::Handler handlerAt(std::size_t place) const = 0;
};

} // namespace ptxi::native
