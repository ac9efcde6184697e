#pragma once

// How core matrices move in and out of AVX-512 registers. Include it only on x86-64.

#include "numeric/packed/core_matrix.h"
#include "support/processor.h"

#include <array>

// GCC 12 takes the intrinsics' own undefined vectors for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop

namespace ptxi::numeric::avx512 {

inline constexpr std::size_t kVectorBytes = 64;

/// A vector's worth of `Index`, each of which is `pick(position)`.
template <class Index, class Pick>
constexpr auto vectorOf(Pick pick) {
  std::array<Index, kVectorBytes / sizeof(Index)> values{};
  for (unsigned i = 0; i < values.size(); ++i)
    values[i] = pick(i);
  return values;
}

template <class Index, std::size_t Count>
PTXI_AVX512 inline __m512i load(const std::array<Index, Count>& values) {
  return _mm512_loadu_si512(values.data());
}

/// Four lines in each vector.
struct Core {
  __m512i low;
  __m512i high;
};

PTXI_AVX512 inline Core loadCore(const void* from) {
  return {_mm512_loadu_si512(from), _mm512_loadu_si512(static_cast<const std::uint8_t*>(from) + kVectorBytes)};
}

PTXI_AVX512 inline void storeCore(void* to, const Core& core) {
  _mm512_storeu_si512(to, core.low);
  _mm512_storeu_si512(static_cast<std::uint8_t*>(to) + kVectorBytes, core.high);
}

PTXI_AVX512 inline __m128i loadPiece(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

PTXI_AVX512 inline __m512i joinPieces(const void* first, const void* second, const void* third, const void* fourth) {
  const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(loadPiece(first)), loadPiece(second), 1);
  return _mm512_inserti32x4(_mm512_inserti32x4(two, loadPiece(third), 2), loadPiece(fourth), 3);
}

/// The four words of the pieces of sixteen lines, with a line in each lane.
struct Words {
  __m512i at[4];
};

/// Takes the even words of both vectors into `low` and the odd ones into `high`.
PTXI_AVX512 inline Core unzip(__m512i first, __m512i second) {
  static constexpr auto kEven = vectorOf<std::uint32_t>([](unsigned i) { return 2 * i; });
  static constexpr auto kOdd = vectorOf<std::uint32_t>([](unsigned i) { return 2 * i + 1; });
  return {_mm512_permutex2var_epi32(first, load(kEven), second), _mm512_permutex2var_epi32(first, load(kOdd), second)};
}

PTXI_AVX512 inline Core zip(__m512i even, __m512i odd) {
  static constexpr auto kLow = vectorOf<std::uint32_t>([](unsigned i) { return i / 2 + i % 2 * 16; });
  static constexpr auto kHigh = vectorOf<std::uint32_t>([](unsigned i) { return i / 2 + i % 2 * 16 + 8; });
  return {_mm512_permutex2var_epi32(even, load(kLow), odd), _mm512_permutex2var_epi32(even, load(kHigh), odd)};
}

PTXI_AVX512 inline Words wordsOf(const Core& upper, const Core& lower) {
  const Core first = unzip(upper.low, upper.high);
  const Core second = unzip(lower.low, lower.high);
  const Core even = unzip(first.low, second.low);
  const Core odd = unzip(first.high, second.high);
  return {{even.low, odd.low, even.high, odd.high}};
}

PTXI_AVX512 inline void splitWords(const Words& words, Core& upper, Core& lower) {
  const Core even = zip(words.at[0], words.at[2]);
  const Core odd = zip(words.at[1], words.at[3]);
  upper = zip(even.low, odd.low);
  lower = zip(even.high, odd.high);
}

} // namespace ptxi::numeric::avx512
