#pragma once

#include "ir/module.h"
#include "launch/spec.h"
#include "support/diagnostic.h"

namespace ptxi::launch {

/// What a kernel takes.
class Signature {
public:
  Signature(const ir::Module& module, const ir::Function& kernel) : module_(module), kernel_(kernel) {}

  std::size_t size() const { return kernel_.parameters.size(); }
  const ir::Variable& operator[](std::size_t position) const {
    return module_.variables[kernel_.parameters[position].index];
  }

  /// "u64", or "b8[24]" for a struct.
  std::string typeAt(std::size_t position) const;

  /// Points at the kernel, and lists its parameters.
  Note note() const;

  /// Throws an Error with the signature unless the arguments match the parameters in count, size and type.
  void check(std::span<const Argument> arguments) const;

private:
  /// Why the argument does not fit; empty if it does.
  std::string mismatch(std::size_t position, const Argument& argument) const;

  const ir::Module& module_;
  const ir::Function& kernel_;
};

} // namespace ptxi::launch
