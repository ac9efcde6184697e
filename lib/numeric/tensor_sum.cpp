#include "numeric/tensor_sum.h"

#include "numeric/block_rules.h"
#include "numeric/narrow_float.h"
#include "numeric/scaled_sum.h"
#include "numeric/soft_float.h"
#include "support/processor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <vector>

// The loops over the columns of a strip have no branches, so that each becomes a few vector instructions; unrolling
// them first would hide that from GCC. All floating-point operations in them are exact.
#define PTXI_FOR_COLUMNS(j) _Pragma("GCC unroll 1") for (std::size_t j = 0; (j) < kStripWidth; ++(j))

namespace ptxi::numeric {
namespace {

constexpr std::size_t kStripWidth = 8;
/// So many aligned products fit into 32 bits.
constexpr std::size_t kProductsPerWord = 8;

// Exponents for what is no ordinary number, spaced so that the sum of two still tells what their product is.
constexpr int kZeroExponent = -1000;
constexpr int kInfinityExponent = 4000;
constexpr int kNanExponent = 40000;
constexpr int kMinInfiniteProduct = kInfinityExponent + kZeroExponent;
constexpr int kMinNanProduct = kNanExponent + kZeroExponent;

template <class T>
using Strip = std::array<T, kStripWidth>;

/// significand × 2^exponent. As in the hardware, a subnormal is not normalised.
struct Factor {
  float significand;
  int exponent;
};

struct FactorStrip {
  Strip<float> significand;
  Strip<int> exponent;
};

[[gnu::always_inline]] inline float powerOfTwo(int exponent) {
  constexpr int kNegligible = -64; // Keeps clear of subnormal floats, which are slow.
  return std::bit_cast<float>((std::max(exponent, kNegligible) + kF32.bias()) << kF32.fractionBits);
}

/// Up to this exponent of two, a float holds any product of two factors whole, and its aligned value too.
constexpr int kSmallExponent = 16;

/// A small factor with its exponent multiplied in. An infinity or a NaN keeps its sign, and stays other than zero.
[[gnu::always_inline]] inline float whole(float significand, int exponent) {
  return significand * powerOfTwo(std::min(exponent, kSmallExponent));
}

/// The exponent of a factor that is multiplied by a .ue8m0.
[[gnu::always_inline]] inline int scaledExponent(int exponent, std::uint32_t scale) {
  if (scale == kUe8m0Nan)
    return kNanExponent;
  return exponent == kZeroExponent || exponent >= kInfinityExponent ? exponent
                                                                    : exponent + static_cast<int>(scale) - kUe8m0Bias;
}

/// Splits encodings into factors.
class FactorDecoder {
public:
  explicit FactorDecoder(Format format)
      : padding_(format == kTf32 ? kTf32Shift : 0), fractionBits_(format.fractionBits), bias_(format.bias()),
        sign_(static_cast<int>(format.width()) - 1), maxFinite_(static_cast<int>(format.maxFinite())),
        maxInfinite_(maxFinite_ + (format.hasInfinity ? 1 : 0)), unit_(powerOfTwo(-fractionBits_)) {}

  [[gnu::always_inline]] Factor operator()(std::uint32_t word) const {
    word >>= padding_;
    const int magnitude = static_cast<int>(word & ((1U << sign_) - 1));
    const int field = std::max(magnitude >> fractionBits_, 1);
    const float significand = static_cast<float>(magnitude - ((field - 1) << fractionBits_)) * unit_;
    int exponent = magnitude == 0 ? kZeroExponent : field - bias_;
    exponent = magnitude > maxFinite_ ? kInfinityExponent : exponent;
    exponent = magnitude > maxInfinite_ ? kNanExponent : exponent;
    return {std::bit_cast<float>(std::bit_cast<std::uint32_t>(significand) | word >> sign_ << 31), exponent};
  }

  [[gnu::always_inline]] void operator()(const Strip<std::uint32_t>& words, FactorStrip& factors) const {
    PTXI_FOR_COLUMNS(j) {
      const Factor factor = (*this)(words[j]);
      factors.significand[j] = factor.significand;
      factors.exponent[j] = factor.exponent;
    }
  }

private:
  unsigned padding_;
  int fractionBits_;
  int bias_;
  int sign_;
  int maxFinite_;
  int maxInfinite_;
  float unit_;
};

/// Rounds the integer `sum` × 2^`scale` into the accumulator's format. A zero is always positive.
[[gnu::always_inline]] inline std::uint32_t roundBlockSum(const BlockRules& rules, double sum, int scale) {
  constexpr int kPoint = 29; // Of `significand`, whose last bit stands for all that are cut off.
  constexpr int kHighFractionBits = kF64.fractionBits - 32;
  constexpr int kCutBits = kF64.fractionBits - kPoint;
  const Format format = rules.accumulator;
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  const auto high = static_cast<std::uint32_t>(bits >> 32);
  const auto low = static_cast<std::uint32_t>(bits);
  const std::uint32_t significand = 1U << kPoint | (high & ((1U << kHighFractionBits) - 1)) << (32 - kCutBits) |
                                    low >> kCutBits | std::min(low & ((1U << kCutBits) - 1), 1U);
  const int exponent = static_cast<int>(high << 1 >> (kHighFractionBits + 1)) - kF64.bias() + scale;

  const int aboveMin = std::min(exponent - format.minExponent(), 2 * format.bias());
  const int shift = std::min(kPoint - rules.keptFractionBits - std::min(aboveMin, 0), 31);
  const std::uint32_t toNearest = format.fractionBits == kF16.fractionBits ? ~0U : 0;
  const std::uint32_t bias = ((0x7fffffffU >> (32 - shift)) + (significand >> shift & 1)) & toNearest;
  const std::uint32_t rounded = (significand + bias) >> shift << (format.fractionBits - rules.keptFractionBits);
  const std::uint32_t field = static_cast<std::uint32_t>(std::max(aboveMin, 0)) << format.fractionBits;
  const std::uint32_t magnitude = std::min(field + rounded, static_cast<std::uint32_t>(format.infinity()));
  return magnitude | (high >> 31 & std::min(magnitude, 1U)) << (format.width() - 1);
}

/// The result in column `j` of a block that has an infinity or a NaN there.
[[gnu::noinline]] std::uint32_t nonFiniteSum(Format format, const Factor* a, const FactorStrip* b, std::size_t count,
                                             const FactorStrip& c, std::size_t j) {
  bool positive = false;
  bool negative = false;
  const auto include = [&](float significand, int exponent) {
    if (exponent < kMinInfiniteProduct)
      return;
    positive |= significand >= 0 || exponent >= kMinNanProduct;
    negative |= significand <= 0 || exponent >= kMinNanProduct;
  };
  include(c.significand[j], c.exponent[j]);
  for (std::size_t i = 0; i < count; ++i)
    include(a[i].significand * b[i].significand[j], a[i].exponent + b[i].exponent[j]);
  return static_cast<std::uint32_t>(positive && negative ? format.nan() : format.infinity() | format.sign(negative));
}

/// Adds one block of `count` products to each of a strip's accumulators. The significands of `Small` factors are whole.
template <bool Small>
[[gnu::always_inline]] inline void addBlock(const BlockRules& rules, const FactorDecoder& decodeC, const Factor* a,
                                            const FactorStrip* b, std::size_t count, Strip<std::uint32_t>& result) {
  FactorStrip c;
  decodeC(result, c);
  Strip<int> top;
  PTXI_FOR_COLUMNS(j) top[j] = std::max(c.exponent[j], rules.minExponent);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i)
    PTXI_FOR_COLUMNS(j) top[j] = std::max(top[j], a[i].exponent + b[i].exponent[j]);

  Strip<int> scale;
  Strip<float> commonWeight;
  Strip<double> sum;
  PTXI_FOR_COLUMNS(j) {
    scale[j] = top[j] - rules.alignmentBits;
    // Where this is cut off, all products are zero, or too small to count.
    commonWeight[j] = powerOfTwo(std::min(-scale[j], 4 * kSmallExponent));
    sum[j] = static_cast<int>(c.significand[j] * powerOfTwo(c.exponent[j] - scale[j]));
  }
  for (std::size_t first = 0; first < count; first += kProductsPerWord) {
    Strip<int> part{};
    const std::size_t end = std::min(count, first + kProductsPerWord);
#pragma GCC unroll 4
    for (std::size_t i = first; i < end; ++i)
      PTXI_FOR_COLUMNS(j) {
        const float weight = Small ? commonWeight[j] : powerOfTwo(a[i].exponent + b[i].exponent[j] - scale[j]);
        part[j] += static_cast<int>(a[i].significand * b[i].significand[j] * weight);
      }
    PTXI_FOR_COLUMNS(j) sum[j] += part[j];
  }

  int highest = 0;
  PTXI_FOR_COLUMNS(j) {
    result[j] = roundBlockSum(rules, sum[j], scale[j]);
    highest = std::max(highest, top[j]);
  }
  if (highest >= kMinInfiniteProduct)
    for (std::size_t j = 0; j < kStripWidth; ++j)
      if (top[j] >= kMinInfiniteProduct)
        result[j] = nonFiniteSum(rules.accumulator, a, b, count, c, j);
}

[[gnu::always_inline]] inline void copyColumns(const std::uint32_t* from, std::size_t width, std::uint32_t* to) {
  // GCC's own copy would store halves, on which the next load of the whole stalls.
  // NOLINTNEXTLINE(modernize-use-using): compilers drop an alias's attributes.
  typedef std::uint32_t Whole __attribute__((vector_size(4 * kStripWidth), aligned(4), may_alias));
  if (width == kStripWidth)
    *reinterpret_cast<Whole*>(to) = *reinterpret_cast<const Whole*>(from);
  else
    std::copy_n(from, width, to);
}

template <bool Small>
[[gnu::always_inline]] inline void addBlocksOf(const TensorProduct product, const BlockRules rules,
                                               const std::uint32_t* a, const std::uint32_t* b,
                                               std::uint32_t* accumulator) {
  const std::size_t k = product.k;
  const FactorDecoder decodeA(product.a);
  const FactorDecoder decodeB(product.b);
  const FactorDecoder decodeC(rules.accumulator);

  thread_local std::vector<Factor> scratch;
  scratch.resize(std::max(scratch.size(), product.m * k));
  Factor* rows = scratch.data();
  for (std::size_t i = 0; i < product.m * k; ++i) {
    const auto [significand, exponent] = decodeA(a[i]);
    rows[i] = {Small ? whole(significand, exponent) : significand, exponent};
  }
  const bool scaled = !Small && rules.scales.count != 0;
  for (std::size_t i = 0; scaled && i < product.m * k; ++i)
    rows[i].exponent = scaledExponent(rows[i].exponent, rules.scales.ofA[i / k]);

  std::array<FactorStrip, TensorProduct::kMaxDepth> columns;
  for (std::size_t left = 0; left < product.n; left += kStripWidth) {
    const std::size_t width = std::min(kStripWidth, product.n - left);
    Strip<std::uint32_t> words{};
    for (std::size_t i = 0; i < k; ++i) {
      copyColumns(b + i * product.n + left, width, words.data());
      decodeB(words, columns[i]);
      if constexpr (Small)
        PTXI_FOR_COLUMNS(j) columns[i].significand[j] = whole(columns[i].significand[j], columns[i].exponent[j]);
      for (std::size_t j = 0; scaled && j < width; ++j)
        columns[i].exponent[j] = scaledExponent(columns[i].exponent[j], rules.scales.ofB[left + j]);
    }
    for (std::size_t first = 0; first < k; first += rules.size)
      for (std::size_t row = 0; row < product.m; ++row) {
        std::uint32_t* cells = accumulator + row * product.n + left;
        copyColumns(cells, width, words.data());
        addBlock<Small>(rules, decodeC, rows + row * k + first, &columns[first], std::min(rules.size, k - first),
                        words);
        copyColumns(words.data(), width, cells);
      }
  }
}

[[gnu::always_inline]] inline void addBlocks(const TensorProduct product, const BlockRules rules,
                                             const std::uint32_t* a, const std::uint32_t* b,
                                             std::uint32_t* accumulator) {
  if (std::max(product.a.bias(), product.b.bias()) < kSmallExponent && rules.scales.count == 0)
    addBlocksOf<true>(product, rules, a, b, accumulator);
  else
    addBlocksOf<false>(product, rules, a, b, accumulator);
}

PTXI_AVX2 void addBlocksWithAvx2(const TensorProduct product, const BlockRules rules, const std::uint32_t* a,
                                 const std::uint32_t* b, std::uint32_t* accumulator) {
  addBlocks(product, rules, a, b, accumulator);
}

void sumInBlocks(const TensorProduct product, const BlockRules rules, const std::uint32_t* a, const std::uint32_t* b,
                 std::uint32_t* accumulator) {
  if (useAvx2())
    return addBlocksWithAvx2(product, rules, a, b, accumulator);
  addBlocks(product, rules, a, b, accumulator);
}

std::uint32_t toWord(Bits bits) { return static_cast<std::uint32_t>(bits); }

void convertAll(Format to, Format from, std::uint32_t* words, std::size_t count) {
  if (to != from)
    std::transform(words, words + count, words, [=](std::uint32_t word) { return toWord(convert(to, from, word)); });
}

std::uint32_t widenFp8(Format format, std::uint32_t word) {
  static const auto fromE4m3 = [] {
    std::array<std::uint16_t, 256> halves{};
    for (std::size_t i = 0; i < halves.size(); ++i)
      halves[i] = static_cast<std::uint16_t>(convert(kF16, kE4m3, i));
    return halves;
  }();
  return format == kE4m3 ? fromE4m3[word & 0xff] : (word & 0xff) << 8;
}

void sumWidenedFp8(const TensorCore& core, const TensorProduct& product, const std::uint32_t* a, const std::uint32_t* b,
                   std::uint32_t* accumulator) {
  const std::size_t n = product.n;
  const std::size_t depth = product.k / 2;
  const TensorProduct half{product.instruction, product.m, product.n, product.k / 2, kF16, kF16, product.d, product.d};
  std::vector<std::uint32_t> wideA(product.m * depth);
  std::vector<std::uint32_t> wideB(depth * n);
  std::vector<std::uint32_t> sums(product.m * n);
  for (const std::size_t offset : {0, 2}) {
    for (std::size_t i = 0; i < depth; ++i) {
      const std::size_t source = i / 2 * 4 + i % 2 + offset;
      for (std::size_t row = 0; row < product.m; ++row)
        wideA[row * depth + i] = widenFp8(product.a, a[row * product.k + source]);
      for (std::size_t column = 0; column < n; ++column)
        wideB[i * n + column] = widenFp8(product.b, b[source * n + column]);
    }
    sumInBlocks(half, blockRules(core, half.instruction, half.a, half.d), wideA.data(), wideB.data(), sums.data());
  }
  for (std::size_t i = 0; i < sums.size(); ++i)
    accumulator[i] = toWord(add(product.d, sums[i], convert(product.d, product.c, accumulator[i])));
}

void sumWithoutTensorCore(const TensorProduct& product, const std::uint32_t* a, const std::uint32_t* b,
                          std::uint32_t* accumulator) {
  for (std::size_t cell = 0; cell < std::size_t{product.m} * product.n; ++cell) {
    std::array<Bits, 4> p{};
    for (std::size_t i = 0; i < p.size(); ++i)
      p[i] = multiply(kF32, convert(kF32, kF16, a[cell / product.n * p.size() + i] & 0xffff),
                      convert(kF32, kF16, b[i * product.n + cell % product.n] & 0xffff));
    const auto plus = [](Bits x, Bits y) { return add(kF32, x, y); };
    const Bits c = convert(kF32, product.c, accumulator[cell]);
    const Bits sum = product.d == kF16 ? plus(plus(c, plus(p[0], p[1])), plus(p[2], p[3]))
                                       : plus(c, plus(plus(plus(plus(0, p[0]), p[1]), p[2]), p[3]));
    accumulator[cell] = toWord(convert(product.d, kF32, sum));
  }
}

} // namespace

void tensorSum(const TensorCore& core, const TensorProduct& product, const std::uint32_t* a, const std::uint32_t* b,
               std::uint32_t* accumulator, const BlockScales& scales) {
  if (scales.count > 1)
    return scaledNibbleSum(product, scales, a, b, accumulator);
  assert(product.k <= TensorProduct::kMaxDepth && core.blockSize >= TensorCore::kMinBlockSize);
  if (isWidenedFp8(core, product, scales))
    return sumWidenedFp8(core, product, a, b, accumulator);
  if (product.instruction == TensorInstruction::Mma && product.a == kF16 && product.k == 4 && core.emulatesM8n8k4)
    return sumWithoutTensorCore(product, a, b, accumulator);

  const Format inner = product.c == product.d ? product.d : kF32;
  const std::size_t cells = std::size_t{product.m} * product.n;
  convertAll(inner, product.c, accumulator, cells);
  sumInBlocks(product, blockRules(core, product.instruction, product.a, inner, scales), a, b, accumulator);
  convertAll(product.d, inner, accumulator, cells);
}

} // namespace ptxi::numeric

#undef PTXI_FOR_COLUMNS
