#pragma once

// Turns core matrices of f16 or bf16 into what sum_in_doubles.cpp multiplies.
//
// A vector of words has the columns 0, 2, 4, 6, 1, 3, 5 and 7 of a tile, as two registers of a fragment hold a row.
// A vector of bytes has a *band* of four rows in each of those words, in the order 0, 2, 1, 3.

#include "numeric/format.h"
#include "numeric/packed/vectors.h"

namespace ptxi::numeric::packed::avx2 {

using Bytes = std::int8_t __attribute__((vector_size(kVectorBytes)));
using Doubles = double __attribute__((vector_size(kVectorBytes)));

inline constexpr unsigned kDepthOfCore = 8;
inline constexpr unsigned kRowsInBand = 4;
inline constexpr unsigned kBandsInCore = kCoreLines / kRowsInBand;

/// An exponent is kept in a byte with this added, and that of a zero as 0. So the sum of two is at least 130 for a
/// product that is not zero, and at most 127 for one that is.
inline constexpr std::int8_t kExponentOffset = 105;
inline constexpr std::int8_t kLeastExponent = -40;
inline constexpr std::int8_t kMostExponent = 22;

struct alignas(kVectorBytes) BandOfA {
  /// Each is larger in magnitude than its element by a factor of 1 + 2^-30.
  double numbers[kRowsInBand][kDepthOfCore];
  std::int32_t exponents[kDepthOfCore];
  /// A bit for each element, and a byte for each row.
  std::int32_t signs;
  std::int32_t zeros;
};

struct CoreOfA {
  BandOfA bands[kBandsInCore];
};

/// Exponents, signs and zeros fill all bytes of their column's word.
struct alignas(kVectorBytes) CoreOfB {
  /// The columns of the lower two words of each piece, and those of the upper two.
  Doubles numbers[kDepthOfCore][2];
  Bytes exponents[kDepthOfCore];
  Words signs;
  Words zeros;
};

/// It returns false at an infinity, a NaN, or an exponent that a byte cannot hold.
template <bool IsBf16>
class DoubleDecoder {
public:
  PTXI_VECTORS bool operator()(const void* core, CoreOfA& decoded) const {
    static constexpr auto kNearFirst = vectorOf<std::int32_t>([](unsigned i) { return i % 4 * 2 + i / 4; });
    static constexpr auto kByDepth = vectorOf<std::uint8_t>([](unsigned i) { return i % 4 * 4 + i % 16 / 4; });
    constexpr double kLittleMore = 1 + 0x1p-30;
    Bytes unusual = {};
#pragma GCC unroll 2
    for (std::size_t index = 0; index < kBandsInCore; ++index) {
      BandOfA& band = decoded.bands[index];
#pragma GCC unroll 4
      for (std::size_t row = 0; row < kRowsInBand; ++row) {
        const Floats numbers = floatsOf(loadPiece(static_cast<const __m128i*>(core) + index * kRowsInBand + row));
        store(band.numbers[row], 0, widened<0>(numbers) * kLittleMore);
        store(band.numbers[row], 1, widened<1>(numbers) * kLittleMore);
      }
      const Facts facts = factsOf(load(core, 2 * index), load(core, 2 * index + 1));
      store(band.exponents, 0, pickBytes(permuted(facts.exponents, load(&kNearFirst)), as<Halves>(load(&kByDepth))));
      band.signs = static_cast<std::int32_t>(facts.signs);
      band.zeros = static_cast<std::int32_t>(facts.zeros);
      unusual |= facts.unusual;
    }
    return isZero(as<Words>(unusual));
  }

  PTXI_VECTORS bool operator()(const void* core, CoreOfB& decoded) const {
    static constexpr auto kFirstOfWord = vectorOf<std::uint8_t>([](unsigned i) { return i % 16 / 4 * 4; });
    decodeNumbers(core, decoded);
    const Facts near = factsOf(load(core, 0), load(core, 1));
    const Facts far = factsOf(load(core, 2), load(core, 3));
    const Words exponents[] = {alternate<0>(near.exponents, far.exponents),
                               alternate<1>(near.exponents, far.exponents)};
#pragma GCC unroll 8
    for (int k = 0; k < int{kDepthOfCore}; ++k)
      store(decoded.exponents, k, pickBytes(exponents[k / 4], as<Halves>(load(&kFirstOfWord) + k % 4 * 0x01010101)));
    decoded.signs = spread(near.signs, far.signs);
    decoded.zeros = spread(near.zeros, far.zeros);
    return isZero(as<Words>(near.unusual | far.unusual));
  }

private:
  /// Of four lines, in the order 0, 2, 1, 3.
  struct Facts {
    Words exponents;
    Bytes unusual;
    std::uint32_t signs;
    std::uint32_t zeros;
  };

  PTXI_VECTORS static Floats floatsOf(__m128i halves) {
    const auto vector = as<Halves>(_mm256_castsi128_si256(halves));
    return IsBf16 ? floatsFromBf16<0>(vector) : floatsFromF16<0>(vector);
  }

  template <unsigned Part>
  PTXI_VECTORS static Doubles widened(Floats numbers) {
    return _mm256_cvtps_pd(_mm_castsi128_ps(partOf<Part>(as<Halves>(numbers))));
  }

  /// It saturates, and so keeps the sign of each half, and whether it is zero.
  PTXI_VECTORS static Bytes narrowed(Halves near, Halves far) {
    return as<Bytes>(_mm256_packs_epi16(as<Integers>(near), as<Integers>(far)));
  }

  PTXI_VECTORS static std::uint32_t topBitsOf(Bytes bytes) { return _mm256_movemask_epi8(as<Integers>(bytes)); }

  PTXI_VECTORS static Facts factsOf(Words near, Words far) {
    constexpr Format kFormat = IsBf16 ? kBf16 : kF16;
    constexpr std::int16_t kBias = kFormat.bias();
    constexpr std::int8_t kMost = IsBf16 ? kMostExponent : kBias;
    const Halves magnitudes[] = {as<Halves>(near) & INT16_MAX, as<Halves>(far) & INT16_MAX};
    const Bytes areZero = narrowed(magnitudes[0], magnitudes[1]) == 0;
    Bytes exponents =
        narrowed((magnitudes[0] >> kFormat.fractionBits) - kBias, (magnitudes[1] >> kFormat.fractionBits) - kBias);
    Bytes unusual = exponents > kMost;
    if constexpr (IsBf16)
      unusual |= (exponents < kLeastExponent) & ~areZero;
    else
      exponents = as<Bytes>(_mm256_max_epi8(as<Integers>(exponents), _mm256_set1_epi8(kF16.minExponent())));
    const Integers offset = _mm256_add_epi8(as<Integers>(exponents), _mm256_set1_epi8(kExponentOffset));
    return {as<Words>(offset) & ~as<Words>(areZero), unusual, topBitsOf(narrowed(as<Halves>(near), as<Halves>(far))),
            topBitsOf(areZero)};
  }

  /// Gives each column's word four copies of its byte.
  PTXI_VECTORS static Words spread(std::uint64_t near, std::uint64_t far) {
    static constexpr auto kPicks =
        vectorOf<std::uint8_t>([](unsigned i) { return i / 4 % 2 + i / 8 % 2 * 4 + i / 16 * 2; });
    return as<Words>(
        pickBytes(as<Words>(_mm256_set1_epi64x(static_cast<long long>(near | far << 32))), as<Halves>(load(&kPicks))));
  }

  PTXI_VECTORS static void decodeNumbers(const void* core, CoreOfB& decoded) {
    const Integers in[] = {as<Integers>(load(core, 0)), as<Integers>(load(core, 1)), as<Integers>(load(core, 2)),
                           as<Integers>(load(core, 3))};
    const Integers near[] = {_mm256_unpacklo_epi16(in[0], in[1]), _mm256_unpackhi_epi16(in[0], in[1])};
    const Integers far[] = {_mm256_unpacklo_epi16(in[2], in[3]), _mm256_unpackhi_epi16(in[2], in[3])};
    const Integers pairs[] = {_mm256_unpacklo_epi32(near[0], far[0]), _mm256_unpackhi_epi32(near[0], far[0]),
                              _mm256_unpacklo_epi32(near[1], far[1]), _mm256_unpackhi_epi32(near[1], far[1])};
    static constexpr auto kByDepth = vectorOf<std::int32_t>([](unsigned i) { return i % 2 * 4 + i / 2; });
#pragma GCC unroll 4
    for (std::size_t pair = 0; pair < kDepthOfCore / 2; ++pair) {
      const auto both = as<Halves>(permuted(as<Words>(pairs[pair]), load(&kByDepth)));
      const Floats even = floatsOf(partOf<0>(both));
      const Floats odd = floatsOf(partOf<1>(both));
      decoded.numbers[2 * pair][0] = widened<0>(even);
      decoded.numbers[2 * pair][1] = widened<1>(even);
      decoded.numbers[2 * pair + 1][0] = widened<0>(odd);
      decoded.numbers[2 * pair + 1][1] = widened<1>(odd);
    }
  }
};

} // namespace ptxi::numeric::packed::avx2
