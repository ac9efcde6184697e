#pragma once

// Moves the values of lanes between memory and AVX2 registers. Include it only on x86-64.

#include "support/lane_mask.h"
#include "support/processor.h"

#include <algorithm>
#include <cstring>
#include <immintrin.h>
#include <utility>

namespace ptxi::avx2 {

inline constexpr unsigned kVectorBytes = sizeof(__m256i);
template <class Word>
inline constexpr unsigned kLanesInVector = kVectorBytes / sizeof(Word);

/// All ones in those elements of a row's vector whose lanes are in the mask.
template <class Word>
PTXI_AVX2 inline __m256i selectorOf(LaneMask lanes, unsigned vector) {
  const __v8su first = sizeof(Word) == 4 ? __v8su{1, 2, 4, 8, 16, 32, 64, 128} : __v8su{1, 1, 2, 2, 4, 4, 8, 8};
  const __v8su bits = first << vector * kLanesInVector<Word>;
  return reinterpret_cast<__m256i>((bits & lanes) == bits);
}

/// Takes those elements of a row's vector from `values` whose lanes are in the mask.
template <class Word>
PTXI_AVX2 inline __m256i blended(__m256i others, __m256i values, LaneMask lanes, unsigned vector) {
  const __v8su first =
      sizeof(Word) == 4 ? __v8su{31, 30, 29, 28, 27, 26, 25, 24} : __v8su{31, 31, 30, 30, 29, 29, 28, 28};
  const auto signs = reinterpret_cast<__m256>((__v8su{} + lanes) << (first - vector * kLanesInVector<Word>));
  return _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(others), _mm256_castsi256_ps(values), signs));
}

/// In each half of the vectors, every other element of `Bytes` bytes: those of `a`, and then those of `b`.
template <unsigned Bytes, unsigned Parity>
PTXI_AVX2 inline __m256i alternate(__m256i a, __m256i b) {
  if constexpr (Bytes == 8)
    return Parity == 0 ? _mm256_unpacklo_epi64(a, b) : _mm256_unpackhi_epi64(a, b);
  else
    return _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), Parity == 0 ? 0x88 : 0xdd));
}

/// The `Size` bytes of each of a vector's lanes, with one vector for each of their words. What is less than a word is
/// extended with zeros.
template <class Word, unsigned Size>
struct Columns {
  static constexpr unsigned kCount = std::max<unsigned>(Size / sizeof(Word), 1);

  __m256i at[kCount];
};

namespace detail {

template <class T>
inline T valueAt(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// Takes `Size` bytes into that place of a vector. This is faster than AVX2's gathers, on some processors by far.
template <unsigned Size, unsigned Place>
PTXI_AVX2 inline __m256i inserted(__m256i vector, const std::uint8_t* bytes) {
  constexpr int kWords = ((1 << Size / 4) - 1) << Place * Size / 4;
  __m256i copies;
  if constexpr (Size == 4)
    copies = _mm256_set1_epi32(valueAt<std::int32_t>(bytes));
  else if constexpr (Size == 8)
    copies = _mm256_set1_epi64x(valueAt<std::int64_t>(bytes));
  else
    copies = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
  return Place == 0 ? copies : _mm256_blend_epi32(vector, copies, kWords);
}

/// Each half of the vector gets lanes from the same half of `lanes`.
template <unsigned Size, std::size_t... Place>
PTXI_AVX2 inline __m256i gathered(const std::uint8_t* bytes, const std::uint32_t* offsets, unsigned lanes,
                                  std::index_sequence<Place...> /*places*/) {
  constexpr unsigned kInHalf = sizeof...(Place) / 2;
  __m256i vector = _mm256_setzero_si256();
  ((vector = inserted<Size, Place>(vector, bytes + offsets[Place / kInHalf * lanes / 2 + Place % kInHalf])), ...);
  return vector;
}

template <unsigned Size, std::size_t... Lane>
PTXI_AVX2 inline __m128i gatheredSmall(const std::uint8_t* bytes, const std::uint32_t* offsets,
                                       std::index_sequence<Lane...> /*lanes*/) {
  __m128i vector = _mm_setzero_si128();
  if constexpr (Size == 1)
    ((vector = _mm_insert_epi8(vector, bytes[offsets[Lane]], Lane)), ...);
  else
    ((vector = _mm_insert_epi16(vector, valueAt<std::int16_t>(bytes + offsets[Lane]), Lane)), ...);
  return vector;
}

template <unsigned Size>
PTXI_AVX2 inline __m256i extended(__m128i small) {
  return Size == 1 ? _mm256_cvtepu8_epi32(small) : _mm256_cvtepu16_epi32(small);
}

/// From vectors whose halves hold whole lanes.
template <class Word, unsigned Size>
PTXI_AVX2 inline Columns<Word, Size> sorted(Columns<Word, Size> columns) {
  constexpr std::size_t kPairs = columns.kCount / 2;
#pragma GCC unroll 2
  for (unsigned mixed = columns.kCount; mixed > 1; mixed /= 2) {
    const Columns<Word, Size> before = columns;
    for (std::size_t i = 0; i < kPairs; ++i) {
      columns.at[i] = alternate<sizeof(Word), 0>(before.at[2 * i], before.at[2 * i + 1]);
      columns.at[kPairs + i] = alternate<sizeof(Word), 1>(before.at[2 * i], before.at[2 * i + 1]);
    }
  }
  return columns;
}

/// Undoes `sorted`.
template <class Word, unsigned Size>
PTXI_AVX2 inline Columns<Word, Size> interleaved(Columns<Word, Size> columns) {
  constexpr std::size_t kPairs = columns.kCount / 2;
#pragma GCC unroll 2
  for (unsigned mixed = columns.kCount; mixed > 1; mixed /= 2) {
    const Columns<Word, Size> before = columns;
    for (std::size_t i = 0; i < kPairs; ++i) {
      const __m256i even = before.at[i];
      const __m256i odd = before.at[kPairs + i];
      columns.at[2 * i] = sizeof(Word) == 8 ? _mm256_unpacklo_epi64(even, odd) : _mm256_unpacklo_epi32(even, odd);
      columns.at[2 * i + 1] = sizeof(Word) == 8 ? _mm256_unpackhi_epi64(even, odd) : _mm256_unpackhi_epi32(even, odd);
    }
  }
  return columns;
}

} // namespace detail

/// For lanes that lie at the next `offsets` from `bytes`.
template <class Word, unsigned Size>
PTXI_AVX2 inline Columns<Word, Size> gather(const std::uint8_t* bytes, const std::uint32_t* offsets) {
  // Left to themselves, compilers extract each offset from a register, at several times the cost of a load.
  asm("" : "+r"(offsets));
  Columns<Word, Size> columns;
  if constexpr (Size < 4) {
    columns.at[0] = detail::extended<Size>(detail::gatheredSmall<Size>(bytes, offsets, std::make_index_sequence<8>()));
  } else {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < columns.kCount; ++i)
      columns.at[i] = detail::gathered<Size>(bytes, offsets + i * sizeof(__m128i) / Size, kLanesInVector<Word>,
                                             std::make_index_sequence<kVectorBytes / Size>());
  }
  return detail::sorted(columns);
}

/// For lanes that lie end to end.
template <class Word, unsigned Size>
PTXI_AVX2 inline Columns<Word, Size> loadColumns(const std::uint8_t* bytes) {
  const auto* halves = reinterpret_cast<const __m128i*>(bytes);
  Columns<Word, Size> columns;
  if constexpr (Size < 4)
    columns.at[0] = detail::extended<Size>(Size == 1 ? _mm_loadl_epi64(halves) : _mm_loadu_si128(halves));
  else if constexpr (columns.kCount == 1)
    columns.at[0] = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  else
    for (std::size_t i = 0; i < columns.kCount; ++i)
      columns.at[i] = _mm256_loadu2_m128i(halves + columns.kCount + i, halves + i);
  return detail::sorted(columns);
}

/// Undoes loadColumns. What is less than a word is taken from its low bits.
template <class Word, unsigned Size>
PTXI_AVX2 inline void storeColumns(std::uint8_t* bytes, const Columns<Word, Size>& columns) {
  auto* halves = reinterpret_cast<__m128i*>(bytes);
  if constexpr (Size < 4) {
    const __m256i small = columns.at[0] & _mm256_set1_epi32((1 << 8 * Size) - 1);
    const __m128i shorts = _mm_packus_epi32(_mm256_castsi256_si128(small), _mm256_extracti128_si256(small, 1));
    Size == 1 ? _mm_storel_epi64(halves, _mm_packus_epi16(shorts, shorts)) : _mm_storeu_si128(halves, shorts);
  } else if constexpr (Size == sizeof(Word)) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(bytes), columns.at[0]);
  } else {
    const Columns<Word, Size> lanes = detail::interleaved(columns);
    for (std::size_t i = 0; i < lanes.kCount; ++i)
      _mm256_storeu2_m128i(halves + lanes.kCount + i, halves + i, lanes.at[i]);
  }
}

} // namespace ptxi::avx2
