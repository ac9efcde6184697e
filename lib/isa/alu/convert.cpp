// cvt: between integers, between floating-point formats, from one to the other, and into packed words.

#include "isa/alu/conversion.h"
#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "numeric/host_float.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace conversions {
namespace {

namespace gpu = numeric::gpu;
namespace host = numeric::host;
using ir::Type;
using numeric::FloatMode;
using numeric::Rounding;
using std::int32_t, std::int64_t, std::uint32_t, std::uint64_t;

struct IntegerType {
  std::uint8_t width;
  bool isSigned;

  static IntegerType of(Type type) { return {static_cast<std::uint8_t>(ir::bitsOf(type)), ir::isSigned(type)}; }

  uint64_t mask() const { return ~uint64_t{0} >> (64 - width); }
  uint64_t highest() const { return isSigned ? mask() >> 1 : mask(); }
  int64_t lowest() const { return isSigned ? static_cast<int64_t>(~highest()) : 0; }

  /// The low bits of `x`, extended to all of it.
  template <class Word>
  Word extend(Word x) const {
    const auto sign = static_cast<Word>(mask() ^ highest());
    return ((x & static_cast<Word>(mask())) ^ sign) - sign;
  }

  uint64_t clamp(uint64_t extended, bool fromSigned) const {
    const auto value = static_cast<int64_t>(extended);
    return fromSigned && value < 0 ? static_cast<uint64_t>(std::max(value, lowest())) : std::min(extended, highest());
  }
  bool holds(IntegerType other) const { return lowest() <= other.lowest() && highest() >= other.highest(); }
};

// Any conversion, a lane at a time.

uint64_t fromInteger(const Conversion& how, uint64_t x) {
  const auto from = IntegerType::of(how.from);
  if (ir::isFloat(how.to))
    return gpu::fromInteger(formatOf(how.to), from.extend(x), from.isSigned, how.mode);
  return IntegerType::of(how.to).clamp(from.extend(x), from.isSigned);
}

uint64_t fromFloat(const Conversion& how, uint64_t x) {
  const numeric::Format from = formatOf(how.from);
  if (!ir::isFloat(how.to))
    return gpu::toInteger(from, elementOf(from, x, 0), ir::bitsOf(how.to), ir::isSigned(how.to), how.mode);
  const numeric::Format to = formatOf(how.to);
  const uint64_t low = gpu::convert(to, from, elementOf(from, x, 0), how.mode);
  if (isFloatPair(how.from))
    return low | gpu::convert(to, from, elementOf(from, x, 1), how.mode) << to.width();
  return how.to == Type::TF32 ? low << numeric::kTf32Shift : low;
}

template <class To, class From>
struct General {
  static To run(From x, Flags<Conversion> how) {
    return static_cast<To>(ir::isFloat(how->from) ? fromFloat(*how, x) : fromInteger(*how, x));
  }
  static Semantics bind(const Conversion& how) { return scalar<run>({}, how); }
};

/// Picks `Kind<To, From>` for the widths of the two rows.
template <template <class, class> class Kind>
Semantics byRowWidths(const Conversion& how) {
  if (ir::bitsOf(how.to) == 64)
    return ir::bitsOf(how.from) == 64 ? Kind<uint64_t, uint64_t>::bind(how) : Kind<uint64_t, uint32_t>::bind(how);
  return ir::bitsOf(how.from) == 64 ? Kind<uint32_t, uint64_t>::bind(how) : Kind<uint32_t, uint32_t>::bind(how);
}

// What compilers commonly emit, vectorised.

struct Resizing {
  IntegerType to;
  IntegerType from;
};

template <class To, class From>
struct Resize {
  static To run(From x, Flags<Resizing> how) { return how->to.extend(how->from.extend(static_cast<To>(x))); }
  static Semantics bind(const Conversion& how) {
    return lanewise<run>({Flow::Bitwise}, Resizing{IntegerType::of(how.to), IntegerType::of(how.from)});
  }
};

template <class To, class From>
To cast(From x) {
  return static_cast<To>(x);
}

template <class T>
int32_t nearestInteger(T x) {
  return host::truncate<int32_t>(host::roundToIntegral<T, Rounding::Nearest>(x));
}

float saturatedFtz(float x) { return host::saturate(host::flush(x)); }

float fromHalf(uint32_t x) { return host::withGpuNan(host::Half::widen(x)); }

template <auto Function, Flow How = Flow::Opaque>
Semantics vectorised() {
  return lanewise<Function>({How});
}

struct Shortcut {
  Conversion conversion;
  Semantics (*bind)();
};

constexpr FloatMode toWhole(Rounding rounding) { return {.rounding = rounding, .integral = true}; }

template <Rounding Direction>
constexpr Shortcut kWholeFloat = {{Type::F32, Type::F32, toWhole(Direction)},
                                  vectorised<host::roundToIntegral<float, Direction>>};

constexpr Shortcut kShortcuts[] = {
    {{Type::S64, Type::S32}, vectorised<cast<int64_t, int32_t>, Flow::Bitwise>},
    {{Type::U64, Type::U32}, vectorised<cast<uint64_t, uint32_t>, Flow::Bitwise>},
    {{Type::U32, Type::U64}, vectorised<cast<uint32_t, uint64_t>, Flow::Bitwise>},
    {{Type::F32, Type::U16}, vectorised<cast<float, std::uint16_t>>},
    {{Type::F32, Type::S16}, vectorised<cast<float, std::int16_t>>},
    {{Type::F32, Type::U32}, vectorised<cast<float, uint32_t>>},
    {{Type::F32, Type::S32}, vectorised<cast<float, int32_t>>},
    {{Type::F64, Type::U32}, vectorised<cast<double, uint32_t>>},
    {{Type::F64, Type::S32}, vectorised<cast<double, int32_t>>},
    {{Type::F64, Type::S64}, vectorised<cast<double, int64_t>>},
    {{Type::F64, Type::U64}, vectorised<cast<double, uint64_t>>},
    {{Type::F32, Type::S64}, vectorised<cast<float, int64_t>>},
    {{Type::F32, Type::U64}, vectorised<cast<float, uint64_t>>},
    {{Type::S64, Type::F32, toWhole(Rounding::Zero)}, vectorised<host::truncate<int64_t, float>>},
    {{Type::S64, Type::F64, toWhole(Rounding::Zero)}, vectorised<host::truncate<int64_t, double>>},
    {{Type::U64, Type::F32, toWhole(Rounding::Zero)}, vectorised<host::truncate<uint64_t, float>>},
    {{Type::U64, Type::F64, toWhole(Rounding::Zero)}, vectorised<host::truncate<uint64_t, double>>},
    {{Type::U32, Type::F32, toWhole(Rounding::Zero)}, vectorised<host::truncate<uint32_t, float>>},
    {{Type::S32, Type::F32, toWhole(Rounding::Zero)}, vectorised<host::truncate<int32_t, float>>},
    {{Type::S32, Type::F64, toWhole(Rounding::Zero)}, vectorised<host::truncate<int32_t, double>>},
    {{Type::S32, Type::F32, toWhole(Rounding::Nearest)}, vectorised<nearestInteger<float>>},
    {{Type::S32, Type::F64, toWhole(Rounding::Nearest)}, vectorised<nearestInteger<double>>},
    // Between these two, processors keep a NaN's payload as the GPU does.
    {{Type::F64, Type::F32}, vectorised<cast<double, float>>},
    {{Type::F32, Type::F64}, vectorised<cast<float, double>>},
    {{Type::F32, Type::F16}, vectorised<fromHalf>},
    {{Type::F16, Type::F32}, vectorised<host::Half::narrow>},
    {{Type::F32, Type::BF16}, vectorised<host::BrainFloat::widen>},
    {{Type::BF16, Type::F32}, vectorised<host::BrainFloat::narrow>},
    {{Type::F32, Type::F32, {.sat = true}}, vectorised<host::saturate>},
    {{Type::F32, Type::F32, {.ftz = true, .sat = true}}, vectorised<saturatedFtz>},
    kWholeFloat<Rounding::Nearest>,
    kWholeFloat<Rounding::Zero>,
    kWholeFloat<Rounding::Down>,
    kWholeFloat<Rounding::Up>,
};

Semantics converting(const Conversion& how) {
  for (const Shortcut& shortcut : kShortcuts)
    if (shortcut.conversion == how)
      return shortcut.bind();
  if (!ir::isFloat(how.to) && !ir::isFloat(how.from) && !how.mode.sat)
    return byRowWidths<Resize>(how);
  return withSmallTypesVectorised(byRowWidths<General>(how));
}

Semantics cvt(const Instruction& instruction) { return as(Primitive::Convert, converting(conversionOf(instruction))); }

std::string checkCanSaturate(const Instruction& instruction) {
  const Conversion how = conversionOf(instruction);
  if (how.mode.sat && IntegerType::of(how.to).holds(IntegerType::of(how.from)))
    return concat(".sat is not allowed here, because every .", nameOf(how.from), " fits in .", nameOf(how.to));
  return {};
}

// Two floats into a pair. The first goes into the high half.

uint32_t packFloats(uint32_t a, uint32_t b, Flags<Conversion> how) {
  return static_cast<uint32_t>(fromFloat(*how, a) << formatOf(how->to).width() | fromFloat(*how, b));
}

template <class Element>
uint32_t packNearest(float a, float b) {
  return Element::narrow(a) << 16 | Element::narrow(b);
}

Semantics cvtToPair(const Instruction& instruction) {
  const Conversion how = conversionOf(instruction);
  if (how == Conversion{Type::F16x2, Type::F32})
    return as(Primitive::ConvertPair, lanewise<packNearest<host::Half>>());
  if (how == Conversion{Type::BF16x2, Type::F32})
    return as(Primitive::ConvertPair, lanewise<packNearest<host::BrainFloat>>());
  return withSmallTypesVectorised(scalar<packFloats>({}, how));
}

/// ptxas does this in integer instructions, which cut a NaN's payload short and can so make it a number.
uint32_t tf32TiesAway(uint32_t x, Flags<bool> satfinite) {
  constexpr uint32_t kUnit = 1U << numeric::kTf32Shift;
  const auto isFinite = [](uint32_t bits) { return (~bits & 0x7f800000) != 0; };
  const uint32_t rounded = (isFinite(x) ? x + kUnit / 2 : x) & ~(kUnit - 1);
  return rounded - (isFinite(rounded) ? 0 : *satfinite ? kUnit : 0);
}

Semantics cvtTiesAway(const Instruction& instruction) {
  return lanewise<tf32TiesAway>({}, instruction.has("satfinite"));
}

uint32_t packTwo(int32_t a, int32_t b, Flags<IntegerType> type) {
  const auto field = [&](int64_t x) { return type->clamp(static_cast<uint64_t>(x), true) & type->mask(); };
  return static_cast<uint32_t>(field(a) << type->width | field(b));
}

uint32_t packBelow(int32_t a, int32_t b, uint32_t c, Flags<IntegerType> type) {
  return c << 2 * type->width | packTwo(a, b, type);
}

template <auto Function>
Semantics cvtPack(const Instruction& instruction) {
  return scalar<Function>({}, IntegerType::of(instruction.type()));
}

#define PTXI_INTEGERS " .u8|u16|u32|u64|s8|s16|s32|s64"

constexpr std::string_view kWiderWillDo = "d~, a:1~";
constexpr std::string_view kExactWidths = "d, a:1";

// clang-format off
constexpr Form kForms[] = {
    {"cvt ?sat" PTXI_INTEGERS PTXI_INTEGERS, "d~, a:1~%", kAlways, kConverts, cvt, checkCanSaturate},

    {"cvt .rni|rzi|rmi|rpi ?ftz ?sat" PTXI_INTEGERS " .f32", kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rni|rzi|rmi|rpi ?sat" PTXI_INTEGERS " .f16|f64",  kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rni|rzi|rmi|rpi" PTXI_INTEGERS " .bf16",          kExactWidths, since(78, 90), kConverts, cvt},
    {"cvt .rn|rz|rm|rp ?ftz ?sat .f32" PTXI_INTEGERS,        kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rn|rz|rm|rp ?sat .f16|f64" PTXI_INTEGERS,         kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rn|rz|rm|rp .bf16" PTXI_INTEGERS,                 kExactWidths, since(78, 90), kConverts, cvt},

    {"cvt ?rni|rzi|rmi|rpi ?sat .f16 .f16",                  kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt ?rni|rzi|rmi|rpi .bf16 .bf16",                     kExactWidths, since(78, 90), kConverts, cvt},
    {"cvt ?rni|rzi|rmi|rpi ?ftz ?sat .f32 .f32",             kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt ?rni|rzi|rmi|rpi ?sat .f64 .f64",                  kWiderWillDo, since(10, 13), kConverts, cvt},

    {"cvt ?ftz ?sat .f32 .f16",                              kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt ?sat .f64 .f16",                                   kWiderWillDo, since(10, 13), kConverts, cvt},
    {"cvt ?ftz ?sat .f64 .f32",                              kWiderWillDo, since(10, 13), kConverts, cvt},
    {"cvt ?rn|rz|rm|rp ?ftz@78/90 .f32 .bf16",               kExactWidths, since(71, 80), kConverts, cvt},
    {"cvt ?rn|rz|rm|rp .f16|f64 .bf16",                      kExactWidths, since(78, 90), kConverts, cvt},
    {"cvt ?rn|rz|rm|rp .bf16 .f16",                          kExactWidths, since(78, 90), kConverts, cvt},

    {"cvt .rn|rz|rm|rp ?ftz ?sat .f32 .f64",                 kWiderWillDo, since(10, 13), kConverts, cvt},
    {"cvt .rn|rz|rm|rp ?sat .f16 .f64",                      kWiderWillDo, since(10, 13), kConverts, cvt},
    {"cvt .rn|rz|rm|rp .bf16 .f64",                          kExactWidths, since(78, 90), kConverts, cvt},
    {"cvt .rn|rz|rm|rp ?ftz ?sat .f16 .f32",                 kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rn|rz ?relu@70/80 ?satfinite@81/70 .f16 .f32",    kWiderWillDo, kAlways,       kConverts, cvt},
    {"cvt .rn|rz|rm|rp ?ftz .bf16 .f32",                     kExactWidths, since(70, 80), kConverts, cvt},
    {"cvt .rn|rz ?relu ?satfinite@81/80 .bf16 .f32",         kExactWidths, since(70, 80), kConverts, cvt},
    {"cvt .rn|rz ?relu ?satfinite@86/100 .tf32 .f32",         kExactWidths, since(78, 90), kConverts, cvt},
    {"cvt .rna ?satfinite@81/80 .tf32 .f32",                 kExactWidths, since(70, 80), kConverts, cvtTiesAway},

    {"cvt .rn|rz ?relu ?satfinite@81/80 .f16x2 .f32",        "d~, a:1~, b:1~", since(70, 80), kComputes, cvtToPair},
    {"cvt .rn|rz ?relu ?satfinite@81/80 .bf16x2 .f32",       "d, a:1, b:1",    since(70, 80), kComputes, cvtToPair},
    {"cvt .rn .satfinite ?relu .e4m3x2|e5m2x2 .f32",         "d, a:1, b:1",    since(78, 89), kComputes, cvtToPair},
    {"cvt .rn .satfinite ?relu .e4m3x2|e5m2x2 .f16x2",       kExactWidths,     since(78, 89), kConverts, cvt},
    {"cvt .rn ?relu .f16x2 .e4m3x2|e5m2x2",                  kExactWidths,     since(78, 89), kConverts, cvt},

    {"cvt.pack .sat .u16|s16 .s32", "d:u32~, a:1~, b:1~", since(65, 72), kComputes, cvtPack<packTwo>},
    {"cvt.pack .sat .u8|s8|u4@65/75|s4@65/75|u2@65/75|s2@65/75 .s32 .b32",
     "d:u32~, a:1~, b:1~, c:2~", since(65, 72), kComputes, cvtPack<packBelow>},
};
// clang-format on

#undef PTXI_INTEGERS

} // namespace
} // namespace conversions

std::span<const Form> convertForms() { return conversions::kForms; }

} // namespace ptxi::isa
