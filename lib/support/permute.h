#pragma once

#include "support/processor.h"

#if defined(__x86_64__)

#include <immintrin.h>

namespace ptxi {

inline constexpr unsigned kWordsInVector = sizeof(__m512i) / sizeof(std::uint32_t);

/// The words with those indices, out of so many vectors. For a few vectors, this is much faster than a gather.
template <unsigned Vectors>
PTXI_AVX512 inline __m512i pickWords(const void* words, __m512i indices) {
  const auto* upper = static_cast<const std::uint8_t*>(words) + Vectors / 2 * sizeof(__m512i);
  if constexpr (Vectors == 2)
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(words), indices, _mm512_loadu_si512(upper));
  else
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(indices, _mm512_set1_epi32(Vectors / 2 * kWordsInVector)),
                                   pickWords<Vectors / 2>(words, indices), pickWords<Vectors / 2>(upper, indices));
}

} // namespace ptxi

#endif
