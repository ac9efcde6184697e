#pragma once

#include "isa/alu/primitive.h"
#include "isa/table/lanewise.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

// What the families of integer instructions share.
namespace ptxi::isa::integer {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using S16 = std::int16_t;
using S32 = std::int32_t;
using S64 = std::int64_t;

template <class T>
inline constexpr unsigned kBits = 8 * sizeof(T);

template <class T>
using Unsigned = std::make_unsigned_t<T>;

/// Twice as wide as T, and of the same signedness.
template <class T>
using Wide =
    std::conditional_t<std::is_signed_v<T>,
                       std::conditional_t<sizeof(T) == 2, S32, std::conditional_t<sizeof(T) == 4, S64, __int128_t>>,
                       std::conditional_t<sizeof(T) == 2, U32, std::conditional_t<sizeof(T) == 4, U64, __uint128_t>>>;

/// Calls `pick` with a zero of the C++ type that stands for an integer type of 32 or 64 bits.
template <class Pick>
auto withWordType(ir::Type type, Pick pick) {
  if (ir::bitsOf(type) == 64)
    return ir::isSigned(type) ? pick(S64{}) : pick(U64{});
  return ir::isSigned(type) ? pick(S32{}) : pick(U32{});
}

/// Like withWordType, but also for types of 16 bits.
template <class Pick>
auto withType(ir::Type type, Pick pick) {
  if (ir::bitsOf(type) == 16)
    return ir::isSigned(type) ? pick(S16{}) : pick(U16{});
  return withWordType(type, pick);
}

/// For operations whose low bits depend neither on the signedness nor on the bits above.
template <class Pick>
auto withWidth(ir::Type type, Pick pick) {
  return ir::bitsOf(type) == 64 ? pick(U64{}) : pick(U32{});
}

/// The `count` lowest bits; all of them for a count beyond the width.
template <class T>
constexpr T lowBits(U32 count) {
  return count < kBits<T> ? (T{1} << count) - 1 : ~T{0};
}

/// The low `bits` of a value, from 1 to 63 of them, as a signed or an unsigned number.
constexpr S64 extend(U64 value, unsigned bits, bool isSigned) {
  const unsigned spare = 64 - bits;
  return isSigned ? static_cast<S64>(value << spare) >> spare : static_cast<S64>(value << spare >> spare);
}

/// The nearest value that fits into `bits`, at most 32.
constexpr S64 saturate(S64 value, unsigned bits, bool isSigned) {
  const S64 span = S64{1} << bits;
  return isSigned ? std::clamp(value, -span / 2, span / 2 - 1) : std::clamp<S64>(value, 0, span - 1);
}

constexpr S32 saturate32(S64 value) { return static_cast<S32>(saturate(value, 32, true)); }

template <class T>
constexpr T add(T a, T b) {
  return a + b;
}

template <class T>
constexpr T bitAnd(T a, T b) {
  return a & b;
}

template <class T>
constexpr T bitOr(T a, T b) {
  return a | b;
}

template <class T>
constexpr T bitXor(T a, T b) {
  return a ^ b;
}

template <class T>
constexpr T shiftLeft(T a, U32 count) {
  return count < kBits<T> ? a << count % kBits<T> : 0;
}

template <class T>
constexpr T shiftRight(T a, U32 count) {
  if constexpr (std::is_signed_v<T>)
    return a >> std::min(count, kBits<T> - 1);
  else
    return count < kBits<T> ? a >> count % kBits<T> : 0;
}

/// Whether the count of a shl or shr is a constant below the width of its type.
inline bool shiftsByConstant(const Instruction& shift) {
  const ir::Operand& count = shift.operands[2];
  return count.is(ir::Operand::Kind::Immediate) && count.value < ir::bitsOf(shift.type());
}

/// Tells the compiler that all lanes shift alike, and by less than the width.
template <class T, auto Shift>
constexpr T shiftByConstant(T a, Flags<U32> count) {
  return Shift(a, *count % kBits<T>);
}

template <class T>
constexpr Wide<T> multiplyWide(T a, T b) {
  return Wide<T>{a} * Wide<T>{b};
}

template <class T>
constexpr Unsigned<T> multiplyHigh(T a, T b) {
  return static_cast<Unsigned<T>>(multiplyWide(a, b) >> kBits<T>);
}

} // namespace ptxi::isa::integer
