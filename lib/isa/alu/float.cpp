// f32 and f64 arithmetic. The common modes run on the host's own arithmetic, all else in soft floating point.

#include "isa/alu/float_mode.h"
#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "numeric/host_float.h"

#include <cfenv>

namespace ptxi::isa {
namespace floats {
namespace {

namespace gpu = numeric::gpu;
namespace host = numeric::host;
using host::flush;
using numeric::FloatMode;

// `.ftz` around an operation that never rounds a subnormal result up.
template <auto Operation, class... Floats>
float flushed(Floats... operands) {
  return flush(Operation(flush(operands)...));
}

template <auto Operation>
float flushedProduct(float a, float b) {
  return host::flushResult(Operation(flush(a), flush(b)), Operation(2 * flush(a), flush(b)));
}

template <auto Operation>
float flushedMultiplyAdd(float a, float b, float c) {
  return host::flushResult(Operation(flush(a), flush(b), flush(c)), Operation(2 * flush(a), flush(b), 2 * flush(c)));
}

/// Host arithmetic, whose reference is the same operation in software. It takes no flags of its own.
template <auto General>
Semantics onHost(const Instruction& instruction, Semantics semantics) {
  const Semantics software = softFloat<General>(instruction);
  semantics.reference = software.handler;
  semantics.flags = software.flags;
  return semantics;
}

bool isDirected(const FloatMode& mode) { return mode != FloatMode{} && mode == FloatMode{.rounding = mode.rounding}; }

/// Has the host round as the op does, for as long as `Function` runs on all lanes.
template <auto Function>
const Op* inRoundingOfOp(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr std::array kHostModes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  const numeric::Rounding rounding = machine::unpackFlags<detail::SoftFlags>(op.flags).mode.rounding;
  const Handler body = tuned<detail::Adapter<Function>::allLanes>();
  std::fesetround(kHostModes[static_cast<std::size_t>(rounding)]);
  const Op* next = body(warp, op, lanes);
  std::fesetround(FE_TONEAREST);
  return next;
}

template <auto General, auto Single, auto Double>
Semantics directed(const Instruction& instruction) {
  const bool single = instruction.type() == ir::Type::F32;
  return onHost<General>(instruction,
                         detail::semanticsOf(single ? inRoundingOfOp<Single> : inRoundingOfOp<Double>, {}, 0));
}

template <auto General, auto Single, auto SingleFtz, auto Double>
Semantics arithmetic(const Instruction& instruction) {
  const FloatMode mode = floatModeOf(instruction);
  const bool single = instruction.type() == ir::Type::F32;
  if (mode == FloatMode{})
    return onHost<General>(instruction, single ? lanewise<Single>() : lanewise<Double>());
  if (single && mode == FloatMode{.ftz = true})
    return onHost<General>(instruction, lanewise<SingleFtz>());
  return isDirected(mode) ? directed<General, Single, Double>(instruction) : softFloat<General>(instruction);
}

template <auto General, auto Single, auto Double>
constexpr auto kUnary = arithmetic<General, Single, flushed<Single, float>, Double>;
template <auto General, auto Single, auto Double>
constexpr auto kBinary = arithmetic<General, Single, flushed<Single, float, float>, Double>;
template <auto General, auto Single, auto Double>
constexpr auto kProduct = arithmetic<General, Single, flushedProduct<Single>, Double>;

constexpr FloatMode kTowardZero = {.rounding = numeric::Rounding::Zero};
constexpr FloatMode kTowardZeroFtz = {.rounding = numeric::Rounding::Zero, .ftz = true};

/// It is in every roundf.
float addTowardZero(float a, float b) { return host::multiplyAddTowardZero(a, 1, b); }

Semantics add(const Instruction& instruction) {
  if (instruction.type() == ir::Type::F32 && floatModeOf(instruction) == kTowardZero)
    return onHost<gpu::add>(instruction, lanewise<addTowardZero>());
  if (floatModeOf(instruction) == kTowardZeroFtz)
    return onHost<gpu::add>(instruction, lanewise<flushed<addTowardZero, float, float>>());
  return kBinary<gpu::add, host::add<float>, host::add<double>>(instruction);
}

constexpr auto kAdd = as<Primitive::Add, add>;
constexpr auto kSubtract =
    as<Primitive::Subtract, kBinary<gpu::subtract, host::subtract<float>, host::subtract<double>>>;
constexpr auto kMultiply =
    as<Primitive::Multiply, kProduct<gpu::multiply, host::multiply<float>, host::multiply<double>>>;
constexpr auto kDivide = as<Primitive::Divide, kProduct<gpu::divide, host::divide<float>, host::divide<double>>>;
constexpr auto kReciprocal =
    as<Primitive::Reciprocal, kUnary<gpu::reciprocal, host::reciprocal<float>, host::reciprocal<double>>>;
constexpr auto kSquareRoot =
    as<Primitive::SquareRoot, kUnary<gpu::squareRoot, host::squareRoot<float>, host::squareRoot<double>>>;
constexpr auto kAbsolute =
    as<Primitive::Absolute, kUnary<gpu::absolute, host::absolute<float>, host::absolute<double>>>;
constexpr auto kNegate = as<Primitive::Negate, kUnary<gpu::negate, host::negate<float>, host::negate<double>>>;
constexpr auto kMinimum = as<Primitive::Minimum, kBinary<gpu::minimum, host::minimum<float>, host::minimum<double>>>;
constexpr auto kMaximum = as<Primitive::Maximum, kBinary<gpu::maximum, host::maximum<float>, host::maximum<double>>>;

Semantics multiplyAdd(const Instruction& instruction) {
  constexpr auto kEmulated = host::emulatedMultiplyAdd<float>;
  constexpr auto kFused = host::fusedMultiplyAdd<float>;
  const FloatMode mode = floatModeOf(instruction);
  if (instruction.type() == ir::Type::F64) {
    if (mode == FloatMode{})
      return onHost<gpu::fusedMultiplyAdd>(
          instruction, lanewise<host::emulatedMultiplyAdd<double>, host::fusedMultiplyAdd<double>>());
  } else if (mode == FloatMode{}) {
    return onHost<gpu::fusedMultiplyAdd>(instruction, lanewise<kEmulated, kFused>());
  } else if (mode == FloatMode{.ftz = true}) {
    return onHost<gpu::fusedMultiplyAdd>(instruction,
                                         lanewise<flushedMultiplyAdd<kEmulated>, flushedMultiplyAdd<kFused>>());
  } else if (mode == FloatMode{.rounding = numeric::Rounding::Down}) {
    return onHost<gpu::fusedMultiplyAdd>(instruction, lanewise<host::multiplyAddDown<>>());
  } else if (mode == FloatMode{.rounding = numeric::Rounding::Down, .ftz = true}) {
    return onHost<gpu::fusedMultiplyAdd>(instruction, lanewise<host::multiplyAddDown<true>>());
  } else if (mode == kTowardZeroFtz) {
    return onHost<gpu::fusedMultiplyAdd>(instruction,
                                         lanewise<flushed<host::multiplyAddTowardZero, float, float, float>>());
  } else if (mode == kTowardZero) {
    return onHost<gpu::fusedMultiplyAdd>(instruction, lanewise<host::multiplyAddTowardZero>());
  }
  return isDirected(mode) ? directed<gpu::fusedMultiplyAdd, kFused, host::fusedMultiplyAdd<double>>(instruction)
                          : softFloat<gpu::fusedMultiplyAdd>(instruction);
}

constexpr auto kMultiplyAdd = as<Primitive::MultiplyAdd, multiplyAdd>;

template <class T>
T withSignOfFirst(T sign, T magnitude) {
  return std::copysign(magnitude, sign);
}

template <class T>
Semantics copySign(const Instruction& /*instruction*/) {
  return lanewise<withSignOfFirst<T>>({Flow::Bitwise});
}

constexpr Gate kUnroundedMad = {.removedInVersion = 32, .removedOnSm = 20};

// clang-format off
constexpr Form kForms[] = {
    {"add ?rn|rz|rm@10/20|rp@10/20 ?ftz ?sat .f32", "d, a, b",    kAlways,       kAddition,       kAdd},
    {"add ?rn|rz|rm|rp .f64",                       "d, a, b",    since(10, 13), kAddition,       kAdd},
    {"sub ?rn|rz|rm@10/20|rp@10/20 ?ftz ?sat .f32", "d, a, b",    kAlways,       kSubtraction,    kSubtract},
    {"sub ?rn|rz|rm|rp .f64",                       "d, a, b",    since(10, 13), kSubtraction,    kSubtract},
    {"mul ?rn|rz|rm@10/20|rp@10/20 ?ftz ?sat .f32", "d, a, b",    kAlways,       kMultiplication, kMultiply},
    {"mul ?rn|rz|rm|rp .f64",                       "d, a, b",    since(10, 13), kMultiplication, kMultiply},
    {"fma .rn|rz|rm|rp ?ftz ?sat .f32",             "d, a, b, c", since(20, 20), kComputes,       kMultiplyAdd},
    {"fma .rn|rz|rm|rp .f64",                       "d, a, b, c", since(14, 13), kComputes,       kMultiplyAdd},
    {"mad .rn|rz|rm|rp ?ftz ?sat .f32",             "d, a, b, c", since(20, 20), kComputes,       kMultiplyAdd},
    {"mad ?ftz ?sat .f32",                          "d, a, b, c", kUnroundedMad, kComputes,       kMultiplyAdd},
    {"mad .rn|rz|rm|rp .f64",                       "d, a, b, c", since(10, 13), kComputes,       kMultiplyAdd},
    {"div .rn|rz|rm|rp ?ftz .f32",                  "d, a, b",    since(14, 20), kComputes,       kDivide},
    {"div .rn|rz@14/20|rm@14/20|rp@14/20 .f64",     "d, a, b",    since(14, 13), kComputes,       kDivide},
    {"rcp .rn|rz|rm|rp ?ftz .f32",                  "d, a",       since(20, 20), kComputes,       kReciprocal},
    {"rcp .rn|rz@20/20|rm@20/20|rp@20/20 ?ftz .f64", "d, a",      since(14, 13), kComputes,       kReciprocal},
    {"sqrt .rn|rz|rm|rp ?ftz .f32",                 "d, a",       since(20, 20), kComputes,       kSquareRoot},
    {"sqrt .rn|rz@20/20|rm@20/20|rp@20/20 .f64",    "d, a",       since(14, 13), kComputes,       kSquareRoot},
    {"abs ?ftz .f32",                               "d, a",       kAlways,       kComputes,       kAbsolute},
    {"abs .f64",                                    "d, a",       since(10, 13), kComputes,       kAbsolute},
    {"neg ?ftz .f32",                               "d, a",       kAlways,       kNegation,       kNegate},
    {"neg .f64",                                    "d, a",       since(10, 13), kNegation,       kNegate},
    {"min ?ftz ?NaN@70/80 .f32",                    "d, a, b",    kAlways,       kComputes,       kMinimum},
    {"min ?ftz ?NaN .xorsign .abs .f32",            "d, a, b",    since(72, 86), kComputes,       kMinimum},
    {"min .f64",                                    "d, a, b",    since(10, 13), kComputes,       kMinimum},
    {"max ?ftz ?NaN@70/80 .f32",                    "d, a, b",    kAlways,       kComputes,       kMaximum},
    {"max ?ftz ?NaN .xorsign .abs .f32",            "d, a, b",    since(72, 86), kComputes,       kMaximum},
    {"max .f64",                                    "d, a, b",    since(10, 13), kComputes,       kMaximum},
    {"copysign .f32",                               "d, a, b",    since(20, 20), kComputes,       copySign<float>},
    {"copysign .f64",                               "d, a, b",    since(20, 20), kComputes,       copySign<double>},
};
// clang-format on

} // namespace
} // namespace floats

std::span<const Form> floatForms() { return floats::kForms; }

} // namespace ptxi::isa
