// Every way to a tensor core's sum against its definition, which is written out here one element at a time.

#include "corner_operands.h"
#include "numeric/block_rules.h"
#include "numeric/narrow_float.h"
#include "numeric/packed/packed_sum.h"
#include "numeric/packed/sum_in_doubles.h"
#include "numeric/soft_float.h"
#include "support/processor.h"

#include <gtest/gtest.h>

#include <cstring>
#include <set>

namespace ptxi::numeric {
namespace {

using Words = std::vector<std::uint32_t>;

/// The two factors of a product, and the exponent of what it is scaled by.
struct Term {
  Bits a;
  Bits b;
  int scale;
};

Bits definedBlockSum(const BlockRules& rules, Format ofA, Format ofB, std::span<const Term> terms, Bits c) {
  const Format sum = rules.accumulator;
  Bits special = sum.isFinite(c) ? 0 : add(sum, c, 0);
  std::vector<Exact> exact;
  int top = rules.minExponent;
  const auto include = [&](const Exact& value, int fractionBits) {
    top = value.significand != 0 ? std::max(top, value.exponent + fractionBits) : top;
    exact.push_back(value);
  };
  if (sum.isFinite(c))
    include(unpack(sum, c), sum.fractionBits);
  for (const Term& term : terms) {
    if (!ofA.isFinite(term.a) || !ofB.isFinite(term.b)) {
      const Bits product = multiply(kF32, convert(kF32, ofA, term.a), convert(kF32, ofB, term.b));
      special = add(sum, special, convert(sum, kF32, product));
      continue;
    }
    const Exact a = unpack(ofA, term.a);
    const Exact b = unpack(ofB, term.b);
    include({a.negative != b.negative, a.exponent + b.exponent + term.scale, a.significand * b.significand},
            ofA.fractionBits + ofB.fractionBits);
  }
  if (special != 0)
    return special;

  const int unit = top - rules.alignmentBits;
  std::int64_t total = 0;
  for (const Exact& value : exact) {
    const int shift = std::clamp(value.exponent - unit, -100, 100);
    const auto aligned =
        static_cast<std::int64_t>(shift < 0 ? value.significand >> -shift : value.significand << shift);
    total += value.negative ? -aligned : aligned;
  }
  const auto magnitude = static_cast<std::uint64_t>(std::abs(total));
  if (magnitude != 0 && static_cast<int>(std::bit_width(magnitude)) + unit > sum.bias() + 1)
    return sum.sign(total < 0) | sum.infinity();
  const Format kept = {sum.exponentBits, static_cast<std::uint8_t>(rules.keptFractionBits)};
  const Bits rounded = pack(kept, {total < 0, unit, magnitude}, sum == kF16 ? Rounding::Nearest : Rounding::Zero);
  return kept.isZero(rounded) ? 0 : rounded << (sum.fractionBits - kept.fractionBits);
}

Bits definedSum(const TensorCore& core, TensorProduct product, const BlockScales& scales, std::vector<Term> terms,
                Bits c) {
  if (isWidenedFp8(core, product, scales)) {
    const Format ofA = std::exchange(product.a, kF16);
    const Format ofB = std::exchange(product.b, kF16);
    Bits sum = 0;
    for (const unsigned half : {0U, 1U}) {
      std::vector<Term> wide;
      for (unsigned i = 0; i < terms.size(); ++i)
        if (i / 2 % 2 == half)
          wide.push_back({convert(kF16, ofA, terms[i].a), convert(kF16, ofB, terms[i].b), 0});
      sum = definedSum(core, product, scales, wide, sum);
    }
    return add(product.d, sum, c);
  }
  const BlockRules rules = blockRules(core, product.instruction, product.a, product.d);
  for (std::size_t first = 0; first < terms.size(); first += rules.size)
    c = definedBlockSum(rules, product.a, product.b,
                        std::span(terms).subspan(first, std::min(rules.size, terms.size() - first)), c);
  return c;
}

/// How the operands of a case are drawn.
enum class Mix : std::uint8_t { NearOne, AllLarge, Spread, MostlyZero, Tiny, FarApart, FiniteCorners, Corners };
constexpr Mix kMixes[] = {Mix::NearOne, Mix::AllLarge, Mix::Spread,        Mix::MostlyZero,
                          Mix::Tiny,    Mix::FarApart, Mix::FiniteCorners, Mix::Corners};

Bits drawOperand(Format format, Mix mix, std::mt19937_64& random) {
  const auto withExponent = [&](int spread) {
    const Bits field = std::max<int>(format.bias() - static_cast<int>(random() % (2 * spread)) + spread / 2, 0);
    return format.sign(random() % 2 != 0) | field << format.fractionBits | (random() & (format.minNormal() - 1));
  };
  switch (mix) {
  case Mix::NearOne: return withExponent(2);
  case Mix::AllLarge: return format.one() | (format.minNormal() - 1);
  case Mix::Spread: return withExponent(std::min(format.bias(), 24));
  case Mix::MostlyZero: return random() % 8 == 0 ? withExponent(7) : format.sign(random() % 2 != 0);
  case Mix::Tiny: return format.sign(random() % 2 != 0) | random() % (4 * format.minNormal()) >> random() % 8;
  case Mix::FarApart: {
    // The ends of what sumInDoubles takes of a factor, and of a sum.
    const int exponent =
        format == kF32 ? static_cast<int>(random() % 160) - 82 : std::array{-40, -39, 21, 22}[random() % 4];
    const Bits field = std::clamp(format.bias() + exponent, 0, 2 * format.bias() - 1);
    return format.sign(random() % 2 != 0) |
           (random() % 4 != 0 ? 0 : field << format.fractionBits | (random() & (format.minNormal() - 1)));
  }
  case Mix::FiniteCorners:
  case Mix::Corners: break;
  }
  const Bits corner = cornerOperand(format, random);
  return format.isFinite(corner) || (mix == Mix::Corners && random() % 8 == 0) ? corner : 0;
}

/// One product of sixteen rows with its operands. B is held column by column.
class Case {
public:
  static constexpr unsigned kColumns = 16;

  Case(const PackedProduct& product, bool sparse, bool scaled, Mix mix, std::mt19937_64& random)
      : product_(product), tensor_(product.tensor), sparse_(sparse), depthOfB_(tensor_.k * (sparse ? 2 : 1)) {
    const auto draw = [&](Format format, std::size_t count) {
      Words words(count);
      for (std::uint32_t& word : words) {
        word = product.integers ? random() & (format.signBit() | format.nan()) : drawOperand(format, mix, random);
        word = format == kTf32 ? word << kTf32Shift | random() % (1U << kTf32Shift) : word;
      }
      return words;
    };
    a_ = draw(tensor_.a, kPackedRows * tensor_.k);
    b_ = draw(tensor_.b, kColumns * depthOfB_);
    c_ = draw(tensor_.c, kPackedRows * kColumns);
    for (std::uint32_t& word : std::span(c_).first(product.integers ? c_.size() / 2 : 0))
      word = INT32_MAX + word % 4096 - 2048;
    for (unsigned line = 0; scaled && line < kPackedRows + kColumns; ++line)
      scales_.push_back(kUe8m0Bias - 20 + random() % 40);
    for (auto& words : codes_)
      for (std::uint32_t& word : words)
        word = tensor_.a == kTf32 ? 0x44444444 | (random() & 0x11111111) * 0xa : random();
  }

  Words defined(const TensorCore& core) const {
    Words d;
    for (unsigned row = 0; row < kPackedRows; ++row)
      for (unsigned column = 0; column < kColumns; ++column) {
        const int scale =
            scales_.empty() ? 0 : static_cast<int>(scales_[row] + scales_[kPackedRows + column]) - 2 * kUe8m0Bias;
        const unsigned padding = tensor_.a == kTf32 ? kTf32Shift : 0;
        std::vector<Term> terms;
        for (unsigned i = 0; i < tensor_.k; ++i)
          terms.push_back({a_[row * tensor_.k + i] >> padding ^ tensor_.a.sign(product_.negated),
                           b_[column * depthOfB_ + partnerOf(row, i)] >> padding, scale});
        const std::uint32_t c = c_[d.size()];
        d.push_back(product_.integers ? integerSum(terms, c) : definedSum(core, tensor_, scales(), terms, c));
      }
    return d;
  }

  /// Only for a dense product of floats, without negation.
  Words general(const TensorCore& core) const {
    Words rowsOfB;
    for (unsigned i = 0; i < b_.size(); ++i)
      rowsOfB.push_back(b_[i % kColumns * depthOfB_ + i / kColumns]);
    Words d = c_;
    tensorSum(core, tensor_, a_.data(), rowsOfB.data(), d.data(), scales());
    return d;
  }

  /// Flips the last bit of the last element of A or of B.
  void nudge(bool ofA) { (ofA ? a_ : b_).back() ^= 1; }

  std::optional<Words> inDoubles(const TensorCore& core) const {
    const Cores a(a_, tensor_.k, tensor_.a);
    const Cores b(b_, depthOfB_, tensor_.b);
    Words d = c_;
#if defined(__x86_64__)
    if (numeric::packed::sumInDoubles(core, product_, {a.pointers.data(), b.pointers.data()},
                                      SumsInRows{d.data(), kColumns}))
      return d;
#endif
    EXPECT_EQ(d, c_);
    return std::nullopt;
  }

  std::optional<Words> packed(const TensorCore& core, bool inRegisters) const {
    const Cores a(a_, tensor_.k, tensor_.a);
    const Cores b(b_, depthOfB_, tensor_.b);
    const PackedFactors factors = {a.pointers.data(), b.pointers.data(), sparse_ ? &codes_ : nullptr, scales()};
    Words d = c_;
    const bool done = inRegisters ? sumInRegisters(core, factors, d)
                                  : sumPacked(core, product_, factors, SumsInRows{d.data(), kColumns});
    EXPECT_TRUE(done || d == c_);
    return done ? std::optional(d) : std::nullopt;
  }

private:
  struct Cores {
    Cores(const Words& lines, unsigned depth, Format format) : bytes(lines.size() * std::bit_ceil(format.width()) / 8) {
      const std::size_t size = bytes.size() / lines.size();
      for (std::size_t i = 0; i < lines.size(); ++i) {
        const std::size_t line = i / depth;
        const std::size_t along = i % depth * size;
        const std::size_t core = line / kCoreLines * (depth * size / kCorePieceBytes) + along / kCorePieceBytes;
        std::memcpy(&bytes[core * kCoreBytes + line % kCoreLines * kCorePieceBytes + along % kCorePieceBytes],
                    &lines[i], size);
      }
      for (std::size_t at = 0; at < bytes.size(); at += kCoreBytes)
        pointers.push_back(&bytes[at]);
    }

    std::vector<std::uint8_t> bytes;
    std::vector<const void*> pointers;
  };

  BlockScales scales() const {
    return scales_.empty() ? BlockScales() : BlockScales{1, true, scales_.data(), &scales_[kPackedRows]};
  }

  unsigned partnerOf(unsigned row, unsigned i) const {
    const unsigned chunk = tensor_.a == kTf32 ? i : i / 2;
    if (!sparse_)
      return i;
    const unsigned code = codes_[chunk / 8][row] >> chunk % 8 * 4;
    return tensor_.a == kTf32 ? 2 * chunk + code % 4 / 2 : 4 * chunk + (code >> i % 2 * 2) % 4;
  }

  std::uint32_t integerSum(std::span<const Term> terms, std::uint32_t c) const {
    const auto valueOf = [](Bits byte, bool isSigned) {
      return static_cast<int>(byte) - (isSigned && byte > 127) * 256;
    };
    std::int64_t sum = static_cast<std::int32_t>(c);
    for (const Term& term : terms)
      sum += valueOf(term.a, product_.integers->signedA) * valueOf(term.b, product_.integers->signedB);
    return product_.integers->saturates ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }

  bool sumInRegisters(const TensorCore& core, const PackedFactors& factors, Words& cells) const {
    const unsigned size = tensor_.d.width() / 8;
    std::vector<std::uint8_t> registers(cells.size() * size);
    const auto placeOf = [&](unsigned cell) {
      const unsigned row = cell / kColumns;
      const unsigned column = cell % kColumns;
      const unsigned byte = (column / 8 * 4 + row / 8 * 2 + column % 2) * size;
      return &registers[byte / 4 * kCoreBytes + (row % 8 * 4 + column % 8 / 2) * 4 + byte % 4];
    };
    for (unsigned cell = 0; cell < cells.size(); ++cell)
      std::memcpy(placeOf(cell), &cells[cell], size);
    std::vector<void*> rows;
    for (std::size_t at = 0; at < registers.size(); at += kCoreBytes)
      rows.push_back(&registers[at]);
    const bool done = sumPacked(core, product_, factors, SumsInRegisters{rows.data(), rows.data()});
    for (unsigned cell = 0; cell < cells.size(); ++cell)
      std::memcpy(&cells[cell], placeOf(cell), size);
    return done;
  }

  PackedProduct product_;
  TensorProduct tensor_;
  bool sparse_;
  unsigned depthOfB_;
  Words a_, b_, c_, scales_;
  PackedCodes codes_;
};

constexpr TensorCore kCores[] = {{},
                                 {.blockSize = 4, .alignmentBits = 23, .widensFp8Mma = false},
                                 {.blockSize = 8, .alignmentBits = 24},
                                 {.fp8AlignmentBits = 25, .widensFp8Mma = false}};

struct Factors {
  Format a;
  Format b;
  Format sum;
};
constexpr Factors kFactors[] = {{kF16, kF16, kF32},   {kF16, kF16, kF16},   {kBf16, kBf16, kF32}, {kTf32, kTf32, kF32},
                                {kE4m3, kE4m3, kF32}, {kE5m2, kE4m3, kF32}, {kE4m3, kE5m2, kF16}};

/// Each choice of factors with each mix, and the other choices drawn. `--gtest_repeat` with `--gtest_shuffle` tries
/// more.
template <class Visit>
void forEachDrawnProduct(Visit visit) {
  std::mt19937_64 random(testing::GTEST_FLAG(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1);
  for (const Factors& factors : kFactors)
    for (const Mix mix : kMixes) {
      const TensorCore& core = kCores[random() % std::size(kCores)];
      const auto instruction = static_cast<TensorInstruction>(random() % 4);
      const unsigned depth = (128U << random() % 2) / std::bit_ceil(factors.a.width());
      const bool scaled = factors.a.width() == 8 && factors.sum == kF32 && random() % 4 == 0;
      SCOPED_TRACE(testing::Message() << "factors " << &factors - kFactors << ", mix " << static_cast<int>(mix)
                                      << ", core " << &core - kCores << ", depth " << depth << ", scaled " << scaled);
      visit(core,
            TensorProduct{instruction, kPackedRows, Case::kColumns, depth, factors.a, factors.b, factors.sum,
                          factors.sum},
            scaled, mix, random);
    }
}

TEST(TensorSum, FollowsTheDefinitionOnEveryProcessor) {
  const ProcessorLevel own = processorLevel();
  forEachDrawnProduct([&](const TensorCore& core, const TensorProduct& product, bool scaled, Mix mix, auto& random) {
    const Case drawn({product}, false, scaled, mix, random);
    const Words expected = drawn.defined(core);
    for (const ProcessorLevel level : {ProcessorLevel::Baseline, own}) {
      limitProcessorLevel(level);
      EXPECT_EQ(drawn.general(core), expected);
    }
  });
}

/// Runs `test` with each width of vectors that the host has, and last with its own.
template <class Test>
void withEachWidth(Test test) {
  for (const ProcessorLevel level : std::set{ProcessorLevel::Avx2, processorLevel()}) {
    SCOPED_TRACE(level == ProcessorLevel::Avx2 ? "AVX2" : "AVX-512");
    limitProcessorLevel(level);
    test();
  }
}

TEST(PackedSum, FollowsTheDefinitionOrDeclines) {
  if (!canSumPacked())
    GTEST_SKIP() << "needs AVX2";
  forEachDrawnProduct([](const TensorCore& core, const TensorProduct& product, bool scaled, Mix mix, auto& random) {
    const bool sparse = random() % 2 == 0;
    const Case drawn({product, std::nullopt, random() % 4 == 0}, sparse, scaled, mix, random);
    const Words expected = drawn.defined(core);
    for (const bool inRegisters : {false, true})
      withEachWidth([&] {
        const std::optional<Words> packed = drawn.packed(core, inRegisters);
        EXPECT_EQ(packed.value_or(expected), expected) << "sparse " << sparse;
        EXPECT_TRUE(packed || (mix != Mix::NearOne && mix != Mix::MostlyZero)) << "ordinary numbers were declined";
      });
  });
}

TEST(PackedSum, InDoublesFollowsTheDefinitionOrDeclines) {
  if (!canSumPacked())
    GTEST_SKIP() << "needs AVX2";
  std::mt19937_64 random(testing::GTEST_FLAG(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1);
  for (const TensorCore& core : {kCores[0], kCores[2]})
    for (const Format format : {kF16, kBf16})
      for (const Mix mix : kMixes) {
        SCOPED_TRACE(testing::Message() << "mix " << static_cast<int>(mix) << ", blocks of " << core.blockSize
                                        << ", bias " << format.bias());
        Case drawn({{TensorInstruction::Mma, kPackedRows, Case::kColumns, 16, format, format}}, false, false, mix,
                   random);
        const bool isOrdinary =
            mix == Mix::NearOne || mix == Mix::MostlyZero || (mix == Mix::FarApart && core.blockSize == 16);
        // A factor that differs from the last in one bit must be decoded anew.
        for (const bool nudgesA : {true, false, true}) {
          const Words expected = drawn.defined(core);
          const std::optional<Words> sums = drawn.inDoubles(core);
          EXPECT_EQ(sums.value_or(expected), expected);
          EXPECT_TRUE(sums || !isOrdinary) << "ordinary numbers were declined";
          withEachWidth([&] { EXPECT_EQ(drawn.packed(core, true).value_or(expected), expected); });
          if (mix == Mix::NearOne)
            drawn.nudge(nudgesA);
        }
      }
  const volatile float one = 1;
  EXPECT_EQ(one / 10, 0.1F) << "the host no longer rounds to nearest";
}

TEST(PackedSum, AddsIntegers) {
  if (!canSumPacked())
    GTEST_SKIP() << "needs AVX2";
  std::mt19937_64 random(1);
  for (unsigned choices = 0; choices < 32; ++choices) {
    const auto chosen = [&](unsigned bit) { return (choices >> bit & 1) != 0; };
    const TensorProduct bytes = {TensorInstruction::Mma, kPackedRows, Case::kColumns,
                                 chosen(3) ? 16U : 32U,  kE4m3,       kE4m3};
    const Case drawn({bytes, IntegerFactors{chosen(0), chosen(1), chosen(2)}}, chosen(4), false, Mix::Spread, random);
    withEachWidth([&] { EXPECT_EQ(drawn.packed({}, choices % 3 == 0), drawn.defined({})) << choices; });
  }
}

} // namespace
} // namespace ptxi::numeric
