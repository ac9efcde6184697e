#include "ir/type.h"

#include <algorithm>
#include <array>

namespace ptxi::ir {
namespace {

struct TypeFacts {
  std::string_view name;
  TypeKind kind;
  unsigned bits;
};

// In the order of Type.
constexpr auto kTypes = [] {
  using enum TypeKind;
  return std::to_array<TypeFacts>({
      {"", None, 0},          {"pred", Predicate, 1}, {"b1", Bits, 1},         {"b8", Bits, 8},
      {"b16", Bits, 16},      {"b32", Bits, 32},      {"b64", Bits, 64},       {"b128", Bits, 128},
      {"u2", Unsigned, 2},    {"u4", Unsigned, 4},    {"u8", Unsigned, 8},     {"u16", Unsigned, 16},
      {"u32", Unsigned, 32},  {"u64", Unsigned, 64},  {"u16x2", Unsigned, 32}, {"s2", Signed, 2},
      {"s4", Signed, 4},      {"s8", Signed, 8},      {"s16", Signed, 16},     {"s32", Signed, 32},
      {"s64", Signed, 64},    {"s16x2", Signed, 32},  {"f16", Float, 16},      {"f16x2", Float, 32},
      {"bf16", Float, 16},    {"bf16x2", Float, 32},  {"tf32", Float, 32},     {"f32", Float, 32},
      {"f64", Float, 64},     {"e4m3", Float, 8},     {"e5m2", Float, 8},      {"e4m3x2", Float, 16},
      {"e5m2x2", Float, 16},  {"e2m1", Float, 8},     {"e2m3", Float, 8},      {"e3m2", Float, 8},
      {"ue8m0", Float, 8},    {"ue4m3", Float, 8},    {"e2m1x2", Float, 8},    {"e2m3x2", Float, 16},
      {"e3m2x2", Float, 16},  {"ue8m0x2", Float, 16}, {"e2m1x4", Float, 16},   {"e2m3x4", Float, 32},
      {"e3m2x4", Float, 32},  {"e4m3x4", Float, 32},  {"e5m2x4", Float, 32},   {"e2m1p4x4", Float, 32},
      {"ue8m0x4", Float, 32}, {"f32x2", Float, 64},
  });
}();
static_assert(kTypes.size() == static_cast<std::size_t>(Type::F32x2) + 1);

// In the order of Space.
constexpr std::array<std::string_view, 8> kSpaceNames = {"generic", "global", "shared", "shared::cluster",
                                                         "local",   "const",  "param",  "tensor"};

const TypeFacts& factsOf(Type type) { return kTypes[static_cast<std::size_t>(type)]; }

} // namespace

std::string_view nameOf(Type type) { return factsOf(type).name; }
TypeKind kindOf(Type type) { return factsOf(type).kind; }
unsigned bitsOf(Type type) { return factsOf(type).bits; }

std::uint64_t allOnes(Type type) { return ~std::uint64_t{0} >> (64 - std::clamp(bitsOf(type), 1U, 64U)); }

std::optional<Type> typeNamed(std::string_view name) {
  for (std::size_t i = 1; i < kTypes.size(); ++i)
    if (kTypes[i].name == name)
      return static_cast<Type>(i);
  return std::nullopt;
}

Type typeWith(TypeKind kind, unsigned bits) {
  for (std::size_t i = 1; i < kTypes.size(); ++i) {
    const TypeFacts& facts = kTypes[i];
    if (facts.kind == kind && facts.bits == bits && !facts.name.ends_with("x2") && facts.name != "tf32")
      return static_cast<Type>(i);
  }
  return Type::None;
}

std::string_view nameOf(Space space) { return kSpaceNames[static_cast<std::size_t>(space)]; }

std::optional<Space> spaceNamed(std::string_view name) {
  if (name == "shared::cta")
    return Space::Shared;
  if (name == "param::entry" || name == "param::func")
    return Space::Param;
  for (std::size_t i = 1; i < static_cast<std::size_t>(Space::Tensor); ++i)
    if (kSpaceNames[i] == name)
      return static_cast<Space>(i);
  return std::nullopt;
}

} // namespace ptxi::ir
