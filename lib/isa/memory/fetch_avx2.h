#pragma once

#include "isa/table/lanewise.h"
#include "machine/memory/quick_access.h"
#include "support/avx2_lanes.h"

// Moves what a load finds into its rows, with AVX2. Include it only on x86-64.
namespace ptxi::isa {
namespace detail {

/// Element `index` of each word, extended. The words hold `Count` of them.
template <class Element, unsigned Count>
PTXI_AVX2 inline __m256i elementOf(__m256i words, unsigned index) {
  if constexpr (sizeof(Element) >= 4 || (Count == 1 && std::is_unsigned_v<Element>)) {
    return words;
  } else {
    constexpr int kSpare = 32 - 8 * sizeof(Element);
    const __m256i top = _mm256_slli_epi32(words, kSpare - static_cast<int>(index * 8 * sizeof(Element)));
    return std::is_signed_v<Element> ? _mm256_srai_epi32(top, kSpare) : _mm256_srli_epi32(top, kSpare);
  }
}

enum class Pattern : std::uint8_t { Uniform, Dense, Scattered };

template <class Element, unsigned Count, Pattern Kind, bool WholeWarp>
PTXI_AVX2 inline void fetchVectors(const machine::Footprint& footprint, __m256i* const (&rows)[Count]) {
  using Word = WordOf<Element>;
  constexpr unsigned kSize = Count * sizeof(Element);
  constexpr unsigned kInWord = sizeof(Word) / sizeof(Element);
  constexpr std::size_t kLanes = avx2::kLanesInVector<Word>;
  const std::uint8_t* const bytes = Kind == Pattern::Scattered ? footprint.bytes : footprint.bytesOf(0);
  const LaneMask lanes = footprint.lanes;
  avx2::Columns<Word, kSize> columns;
  for (unsigned i = 0; Kind == Pattern::Uniform && i < columns.kCount; ++i) {
    Word word = 0;
    std::memcpy(&word, bytes + i * sizeof(Word), std::min<std::size_t>(kSize, sizeof(Word)));
    columns.at[i] = sizeof(Word) == 8 ? _mm256_set1_epi64x(word) : _mm256_set1_epi32(word);
  }
#pragma GCC unroll 4
  for (unsigned vector = 0; vector < kWarpSize / kLanes; ++vector) {
    if constexpr (Kind == Pattern::Dense)
      columns = avx2::loadColumns<Word, kSize>(bytes + vector * kLanes * kSize);
    else if constexpr (Kind == Pattern::Scattered)
      columns = avx2::gather<Word, kSize>(bytes, &footprint.offsets[vector * kLanes]);
#pragma GCC unroll 4
    for (unsigned i = 0; i < Count; ++i) {
      const __m256i values = elementOf<Element, Count>(columns.at[i / kInWord], i % kInWord);
      rows[i][vector] =
          WholeWarp ? values : _mm256_blendv_epi8(rows[i][vector], values, avx2::selectorOf<Word>(lanes, vector));
    }
  }
}

} // namespace detail

template <class Element, unsigned Count>
PTXI_AVX2 inline void fetchWithAvx2(const Warp& warp, const Slot* slots, const machine::Footprint& footprint) {
  using detail::fetchVectors, detail::Pattern;
  __m256i* rows[Count];
  for (unsigned i = 0; i < Count; ++i)
    rows[i] = warp.row<__m256i>(slots[i]);
  const bool whole = footprint.lanes == kAllLanes;
  if (footprint.uniform && whole)
    fetchVectors<Element, Count, Pattern::Uniform, true>(footprint, rows);
  else if (footprint.uniform)
    fetchVectors<Element, Count, Pattern::Uniform, false>(footprint, rows);
  else if (isDense(footprint))
    fetchVectors<Element, Count, Pattern::Dense, true>(footprint, rows);
  else if (whole)
    fetchVectors<Element, Count, Pattern::Scattered, true>(footprint, rows);
  else
    fetchVectors<Element, Count, Pattern::Scattered, false>(footprint, rows);
}

} // namespace ptxi::isa
