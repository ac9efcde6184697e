#pragma once

#include "ir/type.h"
#include "numeric/format.h"

#include <optional>

namespace ptxi::launch {

/// One number stands for both halves of an e2m1x2.
inline constexpr std::uint64_t kBothNibbles = 0x11;

inline std::optional<numeric::Format> floatFormatOf(ir::Type type) {
  using ir::Type;
  switch (type) {
  case Type::E2M1: return numeric::kE2m1;
  case Type::E2M3: return numeric::kE2m3;
  case Type::E3M2: return numeric::kE3m2;
  case Type::UE4M3:
  case Type::E4M3: return numeric::kE4m3;
  case Type::E5M2: return numeric::kE5m2;
  case Type::F16: return numeric::kF16;
  case Type::BF16: return numeric::kBf16;
  case Type::TF32:
  case Type::F32: return numeric::kF32;
  case Type::F64: return numeric::kF64;
  default: return std::nullopt;
  }
}

} // namespace ptxi::launch
