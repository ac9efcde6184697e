// The `.approx` instructions, and `div.full`.

#include "numeric/approximate.h"

#include "isa/alu/wide_interpolator.h"
#include "isa/table/families.h"
#include "isa/table/wide.h"
#include "numeric/usual_approximate.h"

#include <atomic>

namespace ptxi::isa {
namespace {

namespace approx = numeric::approx;

template <auto Usual>
constexpr bool kIsBinary =
    std::is_invocable_v<decltype(Usual), std::uint32_t, std::uint32_t, decltype(approx::usual::inTable)>;

/// Many divisions in a row tend to have one divisor.
std::uint32_t inverseOf(std::uint32_t divisor) {
  thread_local std::pair<std::uint32_t, std::uint32_t> last = {0, approx::usual::kUnusual};
  if (divisor != last.first)
    last = {divisor, approx::usual::reciprocal(divisor, approx::usual::inTable)};
  return last.second;
}

/// A row is often divided by one number, whose inverse is then needed only once. Returns false if it has done nothing.
bool divideByOneNumber(Warp& warp, const Op& op, LaneMask lanes) {
  const auto* a = warp.row<std::uint32_t>(op.src[0]);
  const auto* b = warp.row<std::uint32_t>(op.src[1]);
  std::uint32_t differences = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    differences |= b[lane] ^ b[0];
  if (differences != 0)
    return false;
  const std::uint32_t inverse = inverseOf(b[0]);
  alignas(64) std::array<std::uint32_t, kWarpSize> results;
  std::uint32_t largest = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    results[lane] = approx::usual::timesInverse(a[lane], inverse);
    largest = std::max(largest, results[lane]);
  }
  if (largest != approx::usual::kUnusual)
    machine::assign(warp.row<std::uint32_t>(op.dst[0]), results.data(), lanes);
  return largest != approx::usual::kUnusual;
}

/// Runs `Usual` on all lanes, and `General`, which may also take `.ftz`, on those that it declines.
/// `Interpolator` finds the sums of the whole warp, and is void if `Usual` needs none.
template <auto General, auto Usual, class Interpolator>
const Op* usuallyVectorised(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr bool kBinary = kIsBinary<Usual>;
  if constexpr (std::is_same_v<const decltype(Usual), decltype(approx::usual::divide)>)
    if (divideByOneNumber(warp, op, lanes))
      return op.next();
  const auto* a = warp.row<std::uint32_t>(op.src[0]);
  const auto* b = warp.row<std::uint32_t>(op.src[kBinary ? 1 : 0]);
  const auto usual = [&](unsigned lane, auto find) {
    if constexpr (kBinary)
      return Usual(a[lane], b[lane], find);
    else
      return Usual(a[lane], find);
  };
  InterpolatedRows sums;
  if constexpr (!std::is_void_v<Interpolator>) {
    const numeric::Interpolator* used = nullptr;
    PTXI_INDEPENDENT_LANES
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      usual(lane, [&](const numeric::Interpolator& table, std::uint32_t position) {
        used = &table;
        sums.positions[lane] = position;
        return numeric::SplitSum{};
      });
    static const Interpolator interpolator(*used);
    interpolator.evaluate(sums);
  }
  alignas(64) std::array<std::uint32_t, kWarpSize> results;
  LaneMask declined = 0;
  PTXI_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    results[lane] =
        usual(lane, [&](const numeric::Interpolator& /*table*/, std::uint32_t /*position*/) { return sums.of(lane); });
    declined |= machine::kLaneBits[lane] & -static_cast<LaneMask>(results[lane] == approx::usual::kUnusual);
  }
  const bool ftz = op.flags != 0;
  for (const unsigned lane : Lanes(declined & lanes)) {
    if constexpr (kBinary)
      results[lane] = General(a[lane], b[lane], ftz);
    else if constexpr (std::is_invocable_v<decltype(General), std::uint32_t>)
      results[lane] = General(a[lane]);
    else
      results[lane] = General(a[lane], ftz);
  }
  machine::assign(warp.row<std::uint32_t>(op.dst[0]), results.data(), lanes);
  return op.next();
}

template <auto Function>
std::uint32_t approximatePair(std::uint32_t a) {
  return Function(static_cast<std::uint16_t>(a)) | std::uint32_t{Function(static_cast<std::uint16_t>(a >> 16))} << 16;
}

template <auto Function>
Semantics approximation(const Instruction& /*instruction*/) {
  return scalar<Function>();
}

constexpr auto kDeclinesOne = [](std::uint32_t /*a*/, auto /*find*/) { return approx::usual::kUnusual; };
constexpr auto kDeclinesTwo = [](std::uint32_t /*a*/, std::uint32_t /*b*/, auto /*find*/) {
  return approx::usual::kUnusual;
};

template <auto General, auto Usual>
Semantics onF32(const Instruction& instruction) {
  constexpr std::conditional_t<kIsBinary<Usual>, decltype(kDeclinesTwo), decltype(kDeclinesOne)> kDeclinesAll;
  return {.handler = tunedWide<usuallyVectorised<General, Usual, RowInterpolator<false>>,
                               usuallyVectorised<General, Usual, RowInterpolator<true>>,
                               usuallyVectorised<General, Usual, WideInterpolator>>(),
          .reference = usuallyVectorised<General, kDeclinesAll, void>,
          .flags = instruction.has("ftz"),
          .pure = true};
}

Semantics tanhOnF32(const Instruction& /*instruction*/) {
  return {.handler = tuned<usuallyVectorised<approx::tanh, approx::usual::tanh, RowInterpolator<false, true>>,
                           usuallyVectorised<approx::tanh, approx::usual::tanh, RowInterpolator<true, true>>>(),
          .reference = usuallyVectorised<approx::tanh, kDeclinesOne, void>,
          .pure = true};
}

/// A function of 16 bits has so few values that each is computed only once.
template <auto Function>
std::uint16_t remembered(std::uint16_t x) {
  constexpr std::uint32_t kKnown = 1 << 16;
  static constinit std::array<std::atomic<std::uint32_t>, 1 << 16> values{};
  std::uint32_t value = values[x].load(std::memory_order_relaxed);
  if (value == 0)
    values[x].store(value = Function(x) | kKnown, std::memory_order_relaxed);
  return value;
}

template <auto Function>
Semantics halfApproximation(const Instruction& instruction) {
  const bool packed = instruction.has("f16x2") || instruction.has("bf16x2");
  return packed ? scalar<approximatePair<remembered<Function>>>() : scalar<remembered<Function>>();
}

// clang-format off
constexpr Form kApproximateForms[] = {
    {"div .approx ?ftz .f32",         "d, a, b", since(14, 10), kComputes, onF32<approx::divide, approx::usual::divide>},
    {"div.full ?ftz .f32",            "d, a, b", since(14, 10), kComputes, onF32<approx::divideFullRange, approx::usual::divide>},
    {"rcp .approx ?ftz .f32",         "d, a",    since(14, 10), kComputes, onF32<approx::reciprocal, approx::usual::reciprocal>},
    {"rcp .approx .ftz .f64",         "d, a",    since(21, 20), kComputes, approximation<approx::reciprocalF64Ftz>},
    {"sqrt .approx ?ftz .f32",        "d, a",    since(14, 10), kComputes, onF32<approx::squareRoot, approx::usual::squareRoot>},
    {"rsqrt .approx ?ftz .f32",       "d, a",    since(14, 10), kComputes, onF32<approx::rsqrt, approx::usual::rsqrt>},
    {"rsqrt .approx .f64",            "d, a",    since(14, 13), kComputes, approximation<approx::rsqrtF64>},
    {"rsqrt .approx .ftz .f64",       "d, a",    since(40, 20), kComputes, approximation<approx::rsqrtF64Ftz>},
    {"sin .approx ?ftz .f32",         "d, a",    since(14, 10), kComputes, onF32<approx::sine, approx::usual::sine>},
    {"cos .approx ?ftz .f32",         "d, a",    since(14, 10), kComputes, onF32<approx::cosine, approx::usual::cosine>},
    {"lg2 .approx ?ftz .f32",         "d, a",    since(14, 10), kComputes, onF32<approx::lg2, approx::usual::lg2>},
    {"ex2 .approx ?ftz .f32",         "d, a",    since(14, 10), kComputes, onF32<approx::ex2, approx::usual::ex2>},
    {"ex2 .approx .f16|f16x2",        "d, a",    since(70, 75), kComputes, halfApproximation<approx::ex2F16>},
    {"ex2 .approx .ftz .bf16|bf16x2", "d, a",    since(78, 90), kComputes, halfApproximation<approx::ex2Bf16>},
    {"tanh .approx .f32",             "d, a",    since(70, 75), kComputes, tanhOnF32},
    {"tanh .approx .f16|f16x2",       "d, a",    since(70, 75), kComputes, halfApproximation<approx::tanhF16>},
    {"tanh .approx .bf16|bf16x2",     "d, a",    since(78, 90), kComputes, halfApproximation<approx::tanhBf16>},
};
// clang-format on

} // namespace

std::span<const Form> approximateForms() { return kApproximateForms; }

} // namespace ptxi::isa
