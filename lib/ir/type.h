#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxi::ir {

// clang-format off
enum class Type : std::uint8_t {
  None, Pred,
  B1, B8, B16, B32, B64, B128,
  U2, U4, U8, U16, U32, U64, U16x2,
  S2, S4, S8, S16, S32, S64, S16x2,
  F16, F16x2, BF16, BF16x2, TF32, F32, F64, E4M3, E5M2, E4M3x2, E5M2x2,
  E2M1, E2M3, E3M2, UE8M0, UE4M3, E2M1x2, E2M3x2, E3M2x2, UE8M0x2, E2M1x4, E2M3x4, E3M2x4, E4M3x4, E5M2x4,
  E2M1P4x4, UE8M0x4, F32x2,
};
// clang-format on

enum class TypeKind : std::uint8_t { None, Predicate, Bits, Unsigned, Signed, Float };

/// Without the dot: "u32".
std::string_view nameOf(Type type);
std::optional<Type> typeNamed(std::string_view name);
TypeKind kindOf(Type type);
/// The whole width, of all parts for a packed type. A predicate has one bit, and a lone narrow float fills a byte.
unsigned bitsOf(Type type);
inline unsigned bytesOf(Type type) { return (bitsOf(type) + 7) / 8; }
/// The hex digits that a value takes.
inline unsigned digitsOf(Type type) { return (bitsOf(type) + 3) / 4; }
/// A value with all its bits set; for .b128, the low half of that.
std::uint64_t allOnes(Type type);
inline bool isSigned(Type type) { return kindOf(type) == TypeKind::Signed; }
inline bool isFloat(Type type) { return kindOf(type) == TypeKind::Float; }
/// The type of that kind and width, or None.
Type typeWith(TypeKind kind, unsigned bits);

/// No modifier names tensor memory, which only `tcgen05` instructions reach.
enum class Space : std::uint8_t { Generic, Global, Shared, SharedCluster, Local, Const, Param, Tensor };

/// Without the dot: "shared", "shared::cluster".
std::string_view nameOf(Space space);
/// Knows the qualified spellings too, such as "shared::cta" and "param::entry".
std::optional<Space> spaceNamed(std::string_view name);

} // namespace ptxi::ir
