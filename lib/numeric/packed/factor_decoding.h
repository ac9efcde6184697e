#pragma once

// Turns core matrices into what the sums multiply. Elements go in pairs of neighbours along K, and four pairs of eight
// lines make a group. Include it only on x86-64.

#include "numeric/packed/packed_sum.h"
#include "numeric/packed/vectors.h"

#include <algorithm>

namespace ptxi::numeric::avx512 {

inline constexpr unsigned kPairsInGroup = 4;
inline constexpr unsigned kMostPairs = 16;
/// Stands for the exponent field of a zero. No other field makes up for it in a sum of two.
inline constexpr std::int16_t kFieldOfZero = -2000;

/// Sixteen pairs. `halves` has the exponent field of each float, which for a subnormal is that of the smallest normal
/// number. Integers have only `halves`, with their values.
struct Pairs {
  __m512 even;
  __m512 odd;
  __m512i halves;
};

/// Sixteen rows of A, one in each lane.
struct DecodedRows {
  Pairs pairs[kMostPairs];
};

/// Eight columns of B. Each of a group's arrays has the four pairs of one column after the other.
struct DecodedColumns {
  struct alignas(kVectorBytes) Group {
    std::array<float, kCoreLines * kPairsInGroup> even;
    std::array<float, kCoreLines * kPairsInGroup> odd;
    std::array<std::uint32_t, kCoreLines * kPairsInGroup> halves;
  };
  std::array<Group, 2 * kMostPairs / kPairsInGroup> groups;
};

enum class Element : std::uint8_t { F16, Bf16, Tf32, E4m3, E5m2, S8, U8 };

/// The order in which bytes are taken along K.
enum class ByteOrder : std::uint8_t {
  Plain,
  EvenPairsFirst,  ///< See isWidenedFp8.
  EvenChunksFirst, ///< The same, for the B of a sparse product.
};

/// How one factor is to be read.
struct Encoding {
  Element element;
  unsigned pieces; ///< Of a line.
  ByteOrder order = ByteOrder::Plain;
  bool negated = false;
};

/// Decodes the groups of one kind of element. Floats of eight bits become f16 on the way.
template <Element Kind>
class GroupDecoder {
public:
  static constexpr bool kIsInteger = Kind == Element::S8 || Kind == Element::U8;
  static constexpr bool kIsByte = kIsInteger || Kind == Element::E4m3 || Kind == Element::E5m2;

  PTXI_AVX512 explicit GroupDecoder(const Encoding& encoding) : encoding_(encoding), largest_(_mm512_setzero_si512()) {}

  PTXI_AVX512 void decode(const void* const* cores, DecodedRows& rows) {
    for (unsigned group = 0; group < groups(); ++group) {
      const Bits upper = bitsOf(cores, group);
      const Bits lower = bitsOf(cores + encoding_.pieces, group);
      const Words first = wordsOf(upper.first, lower.first);
      const Words second = wordsOf(upper.second, lower.second);
#pragma GCC unroll 4
      for (unsigned pair = 0; pair < kPairsInGroup; ++pair)
        rows.pairs[group * kPairsInGroup + pair] = pairsOf(first.at[pair], second.at[pair]);
    }
    for (unsigned pair = 0; encoding_.negated && pair < groups() * kPairsInGroup; ++pair) {
      rows.pairs[pair].even = -rows.pairs[pair].even;
      rows.pairs[pair].odd = -rows.pairs[pair].odd;
    }
  }

  PTXI_AVX512 void decode(const void* const* cores, DecodedColumns& columns) {
    for (unsigned group = 0; group < groups(); ++group) {
      const Bits bits = bitsOf(cores, group);
      store(pairsOf(bits.first.low, bits.second.low), columns.groups[group], 0);
      store(pairsOf(bits.first.high, bits.second.high), columns.groups[group], kCoreLines / 2 * kPairsInGroup);
    }
  }

  PTXI_AVX512 bool allWereFinite() const {
    constexpr std::int16_t kLeastBeyond = Kind == Element::E4m3 ? 0x5f80 : (kIsWide ? 0x7f80 : 0x7c00);
    return _mm512_cmpge_epu16_mask(largest_, _mm512_set1_epi16(kLeastBeyond)) == 0;
  }

private:
  /// Its exponent is that of an f32.
  static constexpr bool kIsWide = Kind == Element::Bf16 || Kind == Element::Tf32;

  /// A group's pairs as halves in `first`; for tf32, its even elements there and its odd ones in `second`.
  struct Bits {
    Core first;
    Core second;
  };

  unsigned groups() const {
    return kIsByte ? 2 * encoding_.pieces : (Kind == Element::Tf32 ? (encoding_.pieces + 1) / 2 : encoding_.pieces);
  }

  PTXI_AVX512 Bits bitsOf(const void* const* pieces, unsigned group) const {
    if constexpr (Kind == Element::Tf32) {
      const Core near = loadCore(pieces[2 * group]);
      const Core far = loadCore(pieces[std::min(2 * group + 1, encoding_.pieces - 1)]);
      return {{alternate<0>(near.low, far.low), alternate<0>(near.high, far.high)},
              {alternate<1>(near.low, far.low), alternate<1>(near.high, far.high)}};
    } else if constexpr (kIsByte) {
      const __m512i bytes = bytesOf(pieces, group);
      const Core halves = {widen(_mm512_castsi512_si256(bytes)), widen(_mm512_extracti64x4_epi64(bytes, 1))};
      return {halves, halves};
    } else {
      const Core halves = loadCore(pieces[group]);
      return {halves, halves};
    }
  }

  /// Every other tf32 of each line, without the bits that it ignores.
  template <unsigned Parity>
  PTXI_AVX512 static __m512i alternate(__m512i near, __m512i far) {
    constexpr int kPicks = _MM_SHUFFLE(2 + Parity, Parity, 2 + Parity, Parity);
    const __m512 picked = _mm512_shuffle_ps(_mm512_castsi512_ps(near), _mm512_castsi512_ps(far), kPicks);
    return _mm512_and_si512(_mm512_castps_si512(picked), _mm512_set1_epi32(static_cast<int>(~0U << kTf32Shift)));
  }

  /// Eight bytes of each line, picked two at a time.
  PTXI_AVX512 __m512i bytesOf(const void* const* pieces, unsigned group) const {
    static constexpr std::array kFirstPicks = {vectorOf<std::uint16_t>([](unsigned i) { return i / 4 * 8 + i % 4; }),
                                               vectorOf<std::uint16_t>([](unsigned i) { return 2 * i; }),
                                               vectorOf<std::uint16_t>([](unsigned i) { return i / 2 * 4 + i % 2; })};
    static constexpr std::array<std::int16_t, 3> kStepsToSecond = {4, 1, 2};
    const bool plain = encoding_.order == ByteOrder::Plain;
    const bool second = plain ? group % 2 != 0 : group >= encoding_.pieces;
    const Core core = loadCore(pieces[plain ? group / 2 : group - (second ? encoding_.pieces : 0)]);
    const auto order = static_cast<std::size_t>(encoding_.order);
    const __m512i step = _mm512_set1_epi16(second ? kStepsToSecond[order] : std::int16_t{0});
    return _mm512_permutex2var_epi16(core.low, _mm512_add_epi16(load(kFirstPicks[order]), step), core.high);
  }

  PTXI_AVX512 static __m512i widen(__m256i bytes) {
    const __m512i halves = Kind == Element::S8 ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes);
    if constexpr (Kind == Element::E4m3) {
      static constexpr std::array<std::uint16_t, 32> kSubnormals = {0,      0x1800, 0x1c00, 0x1e00,
                                                                    0x2000, 0x2100, 0x2200, 0x2300};
      const __m512i magnitude = _mm512_and_si512(halves, _mm512_set1_epi16(0x7f));
      const __m512i normal = _mm512_add_epi16(_mm512_slli_epi16(magnitude, kF16.fractionBits - kE4m3.fractionBits),
                                              _mm512_set1_epi16((kF16.bias() - kE4m3.bias()) << kF16.fractionBits));
      const __mmask32 small = _mm512_cmplt_epu16_mask(magnitude, _mm512_set1_epi16(kE4m3.minNormal()));
      return _mm512_or_si512(_mm512_mask_permutexvar_epi16(normal, small, magnitude, load(kSubnormals)),
                             _mm512_slli_epi16(_mm512_xor_si512(halves, magnitude), 8));
    }
    return Kind == Element::E5m2 ? _mm512_slli_epi16(halves, 8) : halves;
  }

  PTXI_AVX512 Pairs pairsOf(__m512i first, __m512i second) {
    const __m512i upperHalves = _mm512_set1_epi32(static_cast<int>(0xffff0000));
    if constexpr (kIsInteger) {
      return {_mm512_setzero_ps(), _mm512_setzero_ps(), first};
    } else if constexpr (Kind == Element::Tf32) {
      // The last three bits of the fraction join those before them, so that only a zero looks like one.
      constexpr __mmask32 kOddHalves = 0xaaaaaaaa;
      const __m512i upper = _mm512_mask_mov_epi16(_mm512_srli_epi32(first, 16), kOddHalves, second);
      const __m512i lower = _mm512_mask_mov_epi16(first, kOddHalves, _mm512_slli_epi32(second, 16));
      return {_mm512_castsi512_ps(first), _mm512_castsi512_ps(second),
              fieldsOf(_mm512_or_si512(upper, _mm512_srli_epi16(lower, kTf32Shift)))};
    } else if constexpr (Kind == Element::Bf16) {
      return {_mm512_castsi512_ps(_mm512_slli_epi32(first, 16)),
              _mm512_castsi512_ps(_mm512_and_si512(first, upperHalves)), fieldsOf(first)};
    } else {
      static constexpr auto kEvenFirst = vectorOf<std::uint16_t>([](unsigned i) { return i % 16 * 2 + i / 16; });
      const __m512i sorted = _mm512_permutexvar_epi16(load(kEvenFirst), first);
      return {_mm512_cvtph_ps(_mm512_castsi512_si256(sorted)), _mm512_cvtph_ps(_mm512_extracti64x4_epi64(sorted, 1)),
              fieldsOf(first)};
    }
  }

  PTXI_AVX512 __m512i fieldsOf(__m512i halves) {
    // The subnormals of an e4m3 are normal as f16, which counts only where the GPU widens them too.
    const bool isE4m3 = Kind == Element::E4m3 && encoding_.order == ByteOrder::Plain;
    const __m512i least = _mm512_set1_epi16(isE4m3 ? kF16.bias() + kE4m3.minExponent() : 1);
    const __m512i magnitude = _mm512_and_si512(halves, _mm512_set1_epi16(INT16_MAX));
    largest_ = _mm512_max_epu16(largest_, magnitude);
    return _mm512_mask_max_epi16(_mm512_set1_epi16(kFieldOfZero), _mm512_test_epi16_mask(magnitude, magnitude),
                                 _mm512_srli_epi16(magnitude, kIsWide ? kBf16.fractionBits : kF16.fractionBits), least);
  }

  PTXI_AVX512 static void store(const Pairs& pairs, DecodedColumns::Group& group, unsigned at) {
    _mm512_store_ps(&group.even[at], pairs.even);
    _mm512_store_ps(&group.odd[at], pairs.odd);
    _mm512_store_si512(&group.halves[at], pairs.halves);
  }

  const Encoding& encoding_;
  __m512i largest_;
};

template <Element Kind, class Decoded>
PTXI_AVX512 inline bool decodeAs(const Encoding& encoding, const void* const* cores, Decoded& decoded) {
  GroupDecoder<Kind> decoder(encoding);
  decoder.decode(cores, decoded);
  return decoder.allWereFinite();
}

/// False if there was an infinity or a NaN.
template <class Decoded>
PTXI_AVX512 inline bool decode(const Encoding& encoding, const void* const* cores, Decoded& decoded) {
  switch (encoding.element) {
  case Element::F16: return decodeAs<Element::F16>(encoding, cores, decoded);
  case Element::Bf16: return decodeAs<Element::Bf16>(encoding, cores, decoded);
  case Element::Tf32: return decodeAs<Element::Tf32>(encoding, cores, decoded);
  case Element::E4m3: return decodeAs<Element::E4m3>(encoding, cores, decoded);
  case Element::E5m2: return decodeAs<Element::E5m2>(encoding, cores, decoded);
  case Element::S8: return decodeAs<Element::S8>(encoding, cores, decoded);
  case Element::U8: break;
  }
  return decodeAs<Element::U8>(encoding, cores, decoded);
}

} // namespace ptxi::numeric::avx512
