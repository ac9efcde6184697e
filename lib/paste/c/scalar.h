#pragma once

#include "ir/type.h"

#include <string>

namespace ptxi::paste {

/// A value of one of C's arithmetic types: Pred for bool, S8 to U64, F32 or F64.
struct Scalar {
  ir::Type type = ir::Type::S32;
  std::uint64_t bits = 0; ///< Zero above the type's width.

  static Scalar ofInteger(ir::Type type, std::uint64_t value);
  static Scalar ofFloat(ir::Type type, double value);

  /// Of an integer, extended by its own signedness.
  std::int64_t asSigned() const;
  double asDouble() const;
  bool isTrue() const { return asDouble() != 0; }
  /// As a C cast gives it. Floats that do not fit an integer saturate, as they do on a GPU.
  Scalar to(ir::Type target) const;
};

/// The type that a C or Rust type name such as "unsigned long long", "std::uint32_t" or "u32" stands for.
std::optional<ir::Type> scalarTypeNamed(std::string_view words);

/// Whether it is one of CUDA's structures, such as `float4` or `half2`.
bool isVectorType(std::string_view name);

/// "uint32_t", "float"
std::string cTypeName(ir::Type type);

/// A number literal of C, Python, Rust or PTX, with its suffix.
std::optional<Scalar> parseLiteral(std::string_view literal);

} // namespace ptxi::paste
