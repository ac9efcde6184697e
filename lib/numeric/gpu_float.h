#pragma once

// The GPU's arithmetic: IEEE 754, its choice of NaNs, and PTX's modifiers. See docs/reference/numerics.md.

#include "numeric/format.h"

namespace ptxi::numeric {

/// The modifiers of a floating-point instruction.
struct FloatMode {
  Rounding rounding = Rounding::Nearest;
  bool ftz : 1 = false;
  bool sat : 1 = false;
  bool relu : 1 = false;
  bool satfinite : 1 = false;
  bool oob : 1 = false;
  bool nan : 1 = false;        ///< `.NaN`
  bool xorsignAbs : 1 = false; ///< `.xorsign.abs`
  bool integral : 1 = false;   ///< The rounding is to a whole number, as in `.rni`.

  constexpr bool operator==(const FloatMode&) const = default;
};

/// What an f64 operation gives when it makes a NaN out of numbers.
inline constexpr Bits kInvalidF64 = 0xfff8000000000000;

/// The NaN with which tensor copies fill what lies out of bounds, repeated to any width. `fma.oob` looks for it.
inline constexpr std::uint16_t kOutOfBoundsNan = 0x7ff7;

/// The four ways in which two numbers can relate. A comparison is a set of them.
enum Relation : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

Relation relationOf(Format format, Bits a, Bits b);

namespace gpu {

Bits add(Format format, Bits a, Bits b, FloatMode mode = {});
Bits subtract(Format format, Bits a, Bits b, FloatMode mode = {});
Bits multiply(Format format, Bits a, Bits b, FloatMode mode = {});
Bits fusedMultiplyAdd(Format format, Bits a, Bits b, Bits c, FloatMode mode = {});
Bits divide(Format format, Bits a, Bits b, FloatMode mode = {});
Bits reciprocal(Format format, Bits x, FloatMode mode = {});
Bits squareRoot(Format format, Bits x, FloatMode mode = {});
Bits absolute(Format format, Bits x, FloatMode mode = {});
Bits negate(Format format, Bits x, FloatMode mode = {});
Bits minimum(Format format, Bits a, Bits b, FloatMode mode = {});
Bits maximum(Format format, Bits a, Bits b, FloatMode mode = {});

/// `cvt` between floating-point formats.
Bits convert(Format to, Format from, Bits x, FloatMode mode = {});
/// `cvt` from an integer that has been extended to 64 bits.
Bits fromInteger(Format to, std::uint64_t value, bool isSigned, FloatMode mode = {});
/// `cvt` to an integer of `width` bits, extended to 64.
std::uint64_t toInteger(Format from, Bits x, unsigned width, bool isSigned, FloatMode mode);

} // namespace gpu
} // namespace ptxi::numeric
