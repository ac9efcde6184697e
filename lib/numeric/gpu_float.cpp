#include "numeric/gpu_float.h"

#include "numeric/soft_float.h"

#include <algorithm>
#include <initializer_list>

namespace ptxi::numeric {
namespace {

Bits flushedIf(bool ftz, Format format, Bits x) { return ftz ? format.flush(x) : x; }

/// Orders numbers as integers, with -0 below +0.
std::int64_t rankOf(Format format, Bits x) {
  const auto magnitude = static_cast<std::int64_t>(format.magnitude(x));
  return format.isNegative(x) ? ~magnitude : magnitude;
}

/// Only f64 keeps payloads: that of the first NaN among `operands`.
Bits nanResult(Format format, std::initializer_list<Bits> operands) {
  if (format != kF64)
    return format.nan();
  for (const Bits x : operands)
    if (format.isNan(x))
      return x | format.quietBit();
  return kInvalidF64;
}

/// `.sat` and `.relu`.
Bits clamped(Format format, Bits x, FloatMode mode) {
  if (format.isNan(x))
    return mode.sat ? 0 : x;
  if ((mode.sat || mode.relu) && format.isNegative(x))
    return 0;
  return mode.sat ? std::min(x, format.one()) : x;
}

/// `.ftz` flushes a result that would be below the smallest normal number if the exponent had no bound. That includes
/// some that IEEE 754 rounds up to it. `compute` gives the result in the format that it is passed.
template <class Compute>
Bits flushedResult(Format format, Compute compute) {
  const Bits result = compute(format);
  if (format.magnitude(result) != format.minNormal())
    return format.flush(result);
  const Format roomier{static_cast<std::uint8_t>(format.exponentBits + 1), format.fractionBits};
  return format.flush(convert(format, roomier, compute(roomier), Rounding::Zero));
}

using Ternary = Bits (*)(Format, Bits, Bits, Bits, Rounding);

template <auto kOperation>
Bits ofFirstTwo(Format format, Bits a, Bits b, Bits /*unused*/, Rounding rounding) {
  return kOperation(format, a, b, rounding);
}

Bits rootOfFirst(Format format, Bits a, Bits /*unused*/, Bits /*unused*/, Rounding rounding) {
  return squareRoot(format, a, rounding);
}

/// Applies the modifiers around an IEEE operation. `nanOrder` has the operands, that whose NaN wins first.
Bits modified(Ternary operation, Format format, Bits a, Bits b, Bits c, FloatMode mode,
              std::initializer_list<Bits> nanOrder) {
  const auto onFlushedOperands = [&](Format in) {
    const auto operand = [&](Bits x) { return in == format ? format.flush(x) : convert(in, format, format.flush(x)); };
    return operation(in, operand(a), operand(b), operand(c), mode.rounding);
  };
  // rcp.rn.ftz.f64 is legal, but flushes nothing.
  const Bits result =
      mode.ftz && format != kF64 ? flushedResult(format, onFlushedOperands) : operation(format, a, b, c, mode.rounding);
  return clamped(format, format.isNan(result) ? nanResult(format, nanOrder) : result, mode);
}

Bits extremum(bool greater, Format format, Bits a, Bits b, FloatMode mode) {
  const bool nanA = format.isNan(a);
  const bool nanB = format.isNan(b);
  if (mode.nan ? nanA || nanB : nanA && nanB)
    return nanResult(format, {b, a});
  const Bits sign = mode.xorsignAbs ? (a ^ b) & format.signBit() : 0;
  if (mode.xorsignAbs) {
    a = format.magnitude(a);
    b = format.magnitude(b);
  }
  const bool takesA = nanB || (!nanA && (rankOf(format, a) > rankOf(format, b)) == greater);
  return sign | flushedIf(mode.ftz, format, takesA ? a : b);
}

/// Conversions from and to f64 keep a NaN's sign and the top of its payload.
Bits convertedNan(Format to, Format from, Bits x, FloatMode mode) {
  if (to != kF64 && from != kF64)
    return to.nan();
  if (mode.ftz && from == kF32)
    x = from.nan();
  const Bits payload = x << (64 - from.fractionBits) >> (64 - to.fractionBits);
  return to.sign(from.isNegative(x)) | to.infinity() | to.quietBit() | payload;
}

} // namespace

Relation relationOf(Format format, Bits a, Bits b) {
  if (format.isNan(a) || format.isNan(b))
    return kUnordered;
  if (a == b || format.isZero(a | b))
    return kEqual;
  return rankOf(format, a) < rankOf(format, b) ? kLess : kGreater;
}

namespace gpu {

Bits add(Format format, Bits a, Bits b, FloatMode mode) {
  return modified(ofFirstTwo<numeric::add>, format, a, b, 0, mode, {b, a});
}

Bits subtract(Format format, Bits a, Bits b, FloatMode mode) {
  return modified(ofFirstTwo<numeric::subtract>, format, a, b, 0, mode, {b, a});
}

Bits multiply(Format format, Bits a, Bits b, FloatMode mode) {
  return modified(ofFirstTwo<numeric::multiply>, format, a, b, 0, mode, {b, a});
}

Bits fusedMultiplyAdd(Format format, Bits a, Bits b, Bits c, FloatMode mode) {
  if (mode.oob && (format.magnitude(a) == kOutOfBoundsNan || format.magnitude(b) == kOutOfBoundsNan))
    return 0;
  return modified(numeric::fusedMultiplyAdd, format, a, b, c, mode, {b, c, a});
}

Bits divide(Format format, Bits a, Bits b, FloatMode mode) {
  return modified(ofFirstTwo<numeric::divide>, format, a, b, 0, mode, {a, b});
}

Bits reciprocal(Format format, Bits x, FloatMode mode) { return divide(format, format.one(), x, mode); }

Bits squareRoot(Format format, Bits x, FloatMode mode) { return modified(rootOfFirst, format, x, 0, 0, mode, {x}); }

Bits absolute(Format format, Bits x, FloatMode mode) {
  return format.isNan(x) ? nanResult(format, {x}) : format.magnitude(flushedIf(mode.ftz, format, x));
}

Bits negate(Format format, Bits x, FloatMode mode) {
  return format.isNan(x) ? nanResult(format, {x}) : flushedIf(mode.ftz, format, x) ^ format.signBit();
}

Bits minimum(Format format, Bits a, Bits b, FloatMode mode) { return extremum(false, format, a, b, mode); }

Bits maximum(Format format, Bits a, Bits b, FloatMode mode) { return extremum(true, format, a, b, mode); }

Bits convert(Format to, Format from, Bits x, FloatMode mode) {
  // These are compiled to a move and a shift, which leave NaNs as they are.
  if (to == from && to.width() >= 32 && mode == FloatMode{})
    return x;
  if (to == kF32 && from == kBf16 && !mode.ftz)
    return x << 16;

  if (from.isNan(x))
    return clamped(to, convertedNan(to, from, x, mode), mode);
  x = flushedIf(mode.ftz && from == kF32 && to != kF16, from, x);
  const auto rounded = [&](Format in) { return numeric::convert(in, from, x, mode.rounding); };
  Bits result = 0;
  if (mode.integral)
    result = roundToIntegral(from, x, mode.rounding);
  else
    result = mode.ftz && to == kF32 ? flushedResult(to, rounded) : rounded(to);
  if (mode.satfinite && !to.isFinite(result))
    result = to.sign(to.isNegative(result)) | to.maxFinite();
  return clamped(to, result, mode);
}

Bits fromInteger(Format to, std::uint64_t value, bool isSigned, FloatMode mode) {
  const Bits result = isSigned ? fromSigned(to, static_cast<std::int64_t>(value), mode.rounding)
                               : fromUnsigned(to, value, mode.rounding);
  return clamped(to, result, mode);
}

std::uint64_t toInteger(Format from, Bits x, unsigned width, bool isSigned, FloatMode mode) {
  // Where either side has 64 bits, a NaN gives the top bit alone. Elsewhere it gives 0.
  if (from.isNan(x) && (from == kF64 || width == 64))
    return (isSigned ? ~std::uint64_t{0} : 1) << (width - 1);
  x = flushedIf(mode.ftz, from, x);
  return isSigned ? static_cast<std::uint64_t>(toSigned(from, x, width, mode.rounding))
                  : toUnsigned(from, x, width, mode.rounding);
}

} // namespace gpu
} // namespace ptxi::numeric
