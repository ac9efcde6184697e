#include "native/floats.h"

#include "isa/alu/float_mode.h"
#include "native/operands.h"

namespace ptxi::native {
namespace {

using numeric::FloatMode;
using numeric::Rounding;
using Numbers = llvm::SmallVector<Row, 4>;

/// Added to this, a small whole number is in the low bits of a double.
constexpr double kWholeNumbers = 0x1.8p52;

Row magnitudeOf(const Row& row) { return row & (row.wide ? numeric::kF64 : numeric::kF32).nan(); }

Row zeroWhereBelow(const Row& row, const Row& measure, double bound) {
  Row result = select(apply(Opcode::FloatCompare, {magnitudeOf(measure), floatOf(row, bound)}, numeric::kLess),
                      row & signBitOf(row), row);
  result.hostNans = row.hostNans;
  return result;
}

/// The result of abs or neg, in which a NaN changes only as arithmetic would change it.
Row withSignChanged(const Row& x, const Row& changed) {
  if (x.wide)
    return select(isNan(x), x | x.of(numeric::kF64.quietBit()), changed);
  return x.hostNans ? withHostNans(changed) : withGpuNans(changed);
}

Row extremum(Opcode opcode, const Row& a, const Row& b, bool passesNan) {
  // The instruction of AVX-512 would pass a signalling NaN on.
  const auto quiet = [](const Row& x) { return x.hostNans || !x.graph->hasAvx512() ? x : withGpuNans(x); };
  const Row result = apply(opcode, {quiet(a), quiet(b)});
  if (!passesNan)
    return withHostNans(result);
  return select(apply(Opcode::FloatCompare, {a, b}, numeric::kUnordered), a.of(numeric::kF32.nan()), result);
}

/// Among several NaNs of doubles the host takes the first, so the arguments are put in the GPU's order.
std::optional<Row> arithmetic(Primitive primitive, const Numbers& x, const FloatMode& mode) {
  const auto compute = [&](Opcode opcode, std::initializer_list<Row> arguments) {
    return withHostNans(rounded(opcode, arguments, mode.rounding));
  };
  const Row& a = x[0];
  switch (primitive) {
  case Primitive::Add: return compute(Opcode::FloatAdd, {x[1], a});
  case Primitive::Subtract:
    return a.wide ? compute(Opcode::FloatAddProduct, {a, x[1], floatOf(a, -1)})
                  : compute(Opcode::FloatSubtract, {a, x[1]});
  case Primitive::Multiply: return compute(Opcode::FloatMultiply, {x[1], a});
  case Primitive::MultiplyAdd:
    return compute(Opcode::FloatAddProduct, {x[2], x[1], a.wide ? select(isNan(x[2]), x[2], a) : a});
  case Primitive::Divide: return compute(Opcode::FloatDivide, {a, x[1]});
  case Primitive::Reciprocal: return compute(Opcode::FloatDivide, {floatOf(a, 1), a});
  case Primitive::SquareRoot: return compute(Opcode::FloatSquareRoot, {a});
  case Primitive::Absolute: return withSignChanged(a, magnitudeOf(a));
  case Primitive::Negate: return withSignChanged(a, a ^ signBitOf(a));
  case Primitive::Minimum:
  case Primitive::Maximum:
    if (a.wide)
      return std::nullopt;
    return extremum(primitive == Primitive::Minimum ? Opcode::FloatMinimum : Opcode::FloatMaximum, a, x[1], mode.nan);
  default: return std::nullopt;
  }
}

/// As numeric::host::flushResult explains, a product or a quotient is flushed by the size of its double.
std::optional<Row> flushedArithmetic(Primitive primitive, Numbers x, const FloatMode& mode) {
  std::ranges::transform(x, x.begin(), flushed);
  const std::optional<Row> result = arithmetic(primitive, x, mode);
  if (!result)
    return std::nullopt;
  if (primitive != Primitive::Multiply && primitive != Primitive::MultiplyAdd && primitive != Primitive::Divide)
    return flushed(*result);
  for (std::size_t term = 0; term < x.size(); term += 2)
    x[term] = apply(Opcode::FloatAdd, {x[term], x[term]});
  return zeroWhereBelow(*result, *arithmetic(primitive, x, mode), 2.0 * std::numeric_limits<float>::min());
}

/// Rounding this again, to f16 or bf16, is the same as rounding the exact value once.
Row multiplyAddToOdd(const Numbers& x) {
  const auto toward = [&](Rounding rounding) { return rounded(Opcode::FloatAddProduct, {x[2], x[0], x[1]}, rounding); };
  const Row inexact =
      apply(Opcode::FloatCompare, {toward(Rounding::Down), toward(Rounding::Up)}, numeric::kLess | numeric::kGreater);
  const Row truncated = toward(Rounding::Zero);
  return select(inexact, truncated | truncated.of(1), truncated);
}

/// The same without a choice of rounding, as numeric::host::sumToOdd does it. A product of f16 is exact in a float.
Row multiplyAddHalvesToOdd(const Numbers& x) {
  const auto plus = [](const Row& a, const Row& b) { return apply(Opcode::FloatAdd, {a, b}); };
  const auto minus = [](const Row& a, const Row& b) { return apply(Opcode::FloatSubtract, {a, b}); };
  const Row product = apply(Opcode::FloatMultiply, {x[0], x[1]});
  const Row sum = plus(product, x[2]);
  const Row shareOfC = minus(sum, product);
  const Row error = plus(minus(product, minus(sum, shareOfC)), minus(x[2], shareOfC));
  const Row inexact = apply(Opcode::FloatCompare, {error, error.of(0)}, numeric::kLess | numeric::kGreater);
  return withHostNans(select(inexact, (sum - ((error ^ sum) >> 31)) | sum.of(1), sum));
}

Row elementOfHalves(const Operands& in, unsigned element) {
  const numeric::Format format = isa::formatOf(in.type());
  Numbers x;
  for (std::size_t i = 0; i < in.numbers.size(); ++i)
    x.push_back(floatFromHalf(in[i], format, element));
  if (in.primitive() == Primitive::MultiplyAdd)
    return halfFromFloat(
        format == numeric::kF16 && !x[0].graph->hasAvx512() ? multiplyAddHalvesToOdd(x) : multiplyAddToOdd(x), format);
  // A float has more than twice their precision, so rounding a sum or a product first to float does no harm.
  return halfFromFloat(*arithmetic(in.primitive(), x, {}), format);
}

} // namespace

Row floatOf(const Row& like, double value) {
  return like.of(like.wide ? std::bit_cast<std::uint64_t>(value)
                           : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

Row signBitOf(const Row& like) { return floatOf(like, -0.0); }

Row rounded(Opcode opcode, std::initializer_list<Row> arguments, Rounding rounding) {
  return apply(opcode, arguments, static_cast<std::uint64_t>(rounding));
}

Row doubleFromWord(const Row& row, bool isSigned) {
  const Row whole = widened(row, isSigned ? Opcode::ExtendSigned : Opcode::Extend);
  if (const auto word = row.constantValue())
    return floatOf(whole, isSigned ? static_cast<std::int32_t>(*word) : static_cast<double>(*word));
  if (row.graph->hasAvx512())
    return apply(Opcode::FloatFromSigned, {whole});
  return apply(Opcode::FloatSubtract, {whole + floatOf(whole, kWholeNumbers), floatOf(whole, kWholeNumbers)});
}

Row wordFromDouble(const Row& row, Rounding rounding) {
  if (row.graph->hasAvx512())
    return lowWords(rounded(Opcode::SignedFromFloat, {row}, rounding));
  return lowWords(apply(Opcode::FloatAdd, {rounded(Opcode::FloatRound, {row}, rounding), floatOf(row, kWholeNumbers)}));
}

Row withHostNans(Row row) {
  row.hostNans = !row.wide;
  return row;
}

Row isNan(const Row& row) { return apply(Opcode::FloatCompare, {row, row}, numeric::kUnordered); }

Row flushed(const Row& row) { return zeroWhereBelow(row, row, std::numeric_limits<float>::min()); }

Row saturated(const Row& row) {
  return apply(Opcode::FloatIfLess, {apply(Opcode::FloatIfGreater, {row, row.of(0)}), floatOf(row, 1)});
}

Row floatFromHalf(const Row& row, numeric::Format format, unsigned element) {
  if (format == numeric::kBf16)
    return element == 0 ? row << 16 : row & 0xffff0000;
  return withHostNans(apply(Opcode::FloatFromHalf, {element == 0 ? row : row >> 16}));
}

Row halfFromFloat(const Row& row, numeric::Format format) {
  if (format != numeric::kBf16)
    return apply(Opcode::HalfFromFloat, {withGpuNans(row)});
  return select(isNan(row), row.of(numeric::kBf16.nan()), (row + row.of(0x7fff) + (row >> 16 & 1)) >> 16);
}

Results translateFloats(const Operands& in) {
  const FloatMode mode = isa::floatModeOf(in.op.instruction());
  if (in.type() != ir::Type::F32 && in.type() != ir::Type::F64) {
    if (mode != FloatMode{})
      return {};
    const Row low = elementOfHalves(in, 0);
    return {isa::isFloatPair(in.type()) ? low | elementOfHalves(in, 1) << 16 : low};
  }
  const bool mayRoundUpToNormal = mode.rounding != Rounding::Nearest && in.primitive() == Primitive::Reciprocal;
  if (mode.xorsignAbs || (mode.ftz && (mayRoundUpToNormal || in.type() == ir::Type::F64)))
    return {};
  const std::optional<Row> result =
      mode.ftz ? flushedArithmetic(in.primitive(), in.numbers, mode) : arithmetic(in.primitive(), in.numbers, mode);
  return result ? Results{mode.sat ? saturated(*result) : *result} : Results{};
}

} // namespace ptxi::native
