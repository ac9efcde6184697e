#pragma once

#include "machine/memory/spread.h"

#include <llvm/Support/MathExtras.h>

// Moves the bytes of a Spread between memory and AVX-512 registers.
namespace ptxi::machine {

/// `Size` bytes of each lane, end to end. A lane has a word even if it needs less.
template <unsigned Size>
struct PackedLanes {
  static constexpr unsigned kLaneBytes = std::max(Size, 4U);
  static constexpr unsigned kCount = kWarpSize * kLaneBytes / sizeof(__m512i);

  __m512i vectors[kCount];
};

namespace detail {

/// The elements of vectors. Left to themselves, compilers extract each from its register, at several times the cost of
/// a load.
template <class Element, class Vectors>
PTXI_AVX512 inline auto inMemory(const Vectors& vectors) {
  constexpr std::size_t kBytes = sizeof(Vectors);
  std::array<Element, kBytes / sizeof(Element)> elements;
  for (std::size_t i = 0; i < kBytes / sizeof(__m512i); ++i)
    _mm512_storeu_si512(reinterpret_cast<__m512i*>(elements.data()) + i, reinterpret_cast<const __m512i*>(&vectors)[i]);
  asm("" : "+m"(elements));
  return elements;
}

/// Whether whole vectors can move. A mask has a bit for each word, so larger lanes must all take part.
template <unsigned Size>
inline bool movesWhole(const Spread& spread) {
  return spread.contiguous && (Size <= 4 || spread.lanes == kAllLanes);
}

/// Where the vector `index` of a contiguous access lies. That of an inactive lane 0 may be before the region.
template <unsigned Size>
inline void* vectorAt(const std::uint8_t* bytes, const Spread& spread, std::size_t index) {
  const std::uintptr_t start =
      reinterpret_cast<std::uintptr_t>(bytes) + spread.first - std::size_t{lowestLane(spread.lanes)} * Size;
  return reinterpret_cast<void*>(start + index * kHalfLanes * std::min(Size, 4U)); // NOLINT(performance-no-int-to-ptr)
}

/// The inactive lanes get all ones.
template <unsigned Size>
PTXI_AVX512 inline __m512i loadWhole(const void* place, __mmask16 lanes) {
  if constexpr (Size == 1)
    return _mm512_cvtepu8_epi32(_mm_mask_loadu_epi8(_mm_set1_epi8(-1), lanes, place));
  else if constexpr (Size == 2)
    return _mm512_cvtepu16_epi32(_mm256_mask_loadu_epi16(_mm256_set1_epi8(-1), lanes, place));
  else if constexpr (Size == 4)
    return _mm512_mask_loadu_epi32(_mm512_set1_epi8(-1), lanes, place);
  else
    return _mm512_loadu_si512(place);
}

template <unsigned Size>
PTXI_AVX512 inline void storeWhole(void* place, __mmask16 lanes, __m512i values) {
  if constexpr (Size == 1)
    _mm_mask_storeu_epi8(place, lanes, _mm512_cvtepi32_epi8(values));
  else if constexpr (Size == 2)
    _mm256_mask_storeu_epi16(place, lanes, _mm512_cvtepi32_epi16(values));
  else if constexpr (Size == 4)
    _mm512_mask_storeu_epi32(place, lanes, values);
  else
    _mm512_storeu_si512(place, values);
}

/// Less than a word is cut out of the word that ends with it, or that begins the region. Beyond its ends nothing may be
/// mapped.
template <unsigned Size>
PTXI_AVX512 inline __m512i gatherSmall(const std::uint8_t* bytes, __m512i offsets) {
  const __m512i skipped = _mm512_min_epu32(offsets, _mm512_set1_epi32(4 - Size));
  const __m512i words = _mm512_i32gather_epi32(_mm512_sub_epi32(offsets, skipped), bytes, 1);
  return _mm512_and_si512(_mm512_srlv_epi32(words, _mm512_slli_epi32(skipped, 3)),
                          _mm512_set1_epi32(lowBits(8 * Size)));
}

template <unsigned Size>
PTXI_AVX512 inline void gather(const std::uint8_t* bytes, const Spread& spread, PackedLanes<Size>& packed) {
  for (std::size_t half = 0; half < 2; ++half) {
    const __m512i offsets = spread.offsets[half];
    if constexpr (Size < 4) {
      packed.vectors[half] = gatherSmall<Size>(bytes, offsets);
    } else if constexpr (Size == 4) {
      packed.vectors[half] = _mm512_i32gather_epi32(offsets, bytes, 1);
    } else if constexpr (Size == 8) {
      packed.vectors[2 * half] = _mm512_i32gather_epi64(_mm512_castsi512_si256(offsets), bytes, 1);
      packed.vectors[2 * half + 1] = _mm512_i32gather_epi64(_mm512_extracti64x4_epi64(offsets, 1), bytes, 1);
    } else {
      const auto each = inMemory<std::uint32_t>(offsets);
#pragma GCC unroll 16
      for (unsigned lane = 0; lane < kHalfLanes; ++lane) {
        const __m128i piece = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + each[lane]));
        __m512i& vector = packed.vectors[4 * half + lane / 4];
        vector = lane % 4 == 0 ? _mm512_castsi128_si512(piece)
                               : _mm512_mask_broadcast_i32x4(vector, 0xf << lane % 4 * 4, piece);
      }
    }
  }
}

/// In StoringOrder, which is the reverse of the host's.
template <unsigned Size>
PTXI_AVX512 inline void scatter(std::uint8_t* bytes, const Spread& spread, const PackedLanes<Size>& packed) {
  if constexpr (Size == 4) {
    const __m512i backwards = _mm512_sub_epi32(_mm512_set1_epi32(kHalfLanes - 1), steps(1));
    const LaneMask reversed = llvm::reverseBits(spread.lanes);
    for (unsigned half = 2; half-- > 0;)
      _mm512_mask_i32scatter_epi32(bytes, static_cast<__mmask16>(reversed >> (1 - half) * kHalfLanes),
                                   _mm512_permutexvar_epi32(backwards, spread.offsets[half]),
                                   _mm512_permutexvar_epi32(backwards, packed.vectors[half]), 1);
  } else {
    const auto offsets = inMemory<std::uint32_t>(spread.offsets);
    const auto values = inMemory<std::uint8_t>(packed);
    forEachStoringLane(spread.lanes, [&](std::size_t lane) {
      std::memcpy(bytes + offsets[lane], &values[lane * PackedLanes<Size>::kLaneBytes], Size);
    });
  }
}

} // namespace detail

/// `bytes` are the spread's own, or their definedness. The region must hold at least a word.
template <unsigned Size>
PTXI_AVX512 inline PackedLanes<Size> fetchLanes(const std::uint8_t* bytes, const Spread& spread) {
  PackedLanes<Size> packed;
  if (!detail::movesWhole<Size>(spread)) {
    detail::gather(bytes, spread, packed);
    return packed;
  }
  for (unsigned i = 0; i < packed.kCount; ++i)
    packed.vectors[i] = detail::loadWhole<Size>(detail::vectorAt<Size>(bytes, spread, i), spread.half(i % 2));
  return packed;
}

template <unsigned Size>
PTXI_AVX512 inline void putLanes(std::uint8_t* bytes, const Spread& spread, const PackedLanes<Size>& packed) {
  if (!detail::movesWhole<Size>(spread))
    return detail::scatter(bytes, spread, packed);
  for (unsigned i = 0; i < packed.kCount; ++i)
    detail::storeWhole<Size>(detail::vectorAt<Size>(bytes, spread, i), spread.half(i % 2), packed.vectors[i]);
}

/// Whether all bits of each lane's `Size` bytes are defined.
template <unsigned Size>
PTXI_AVX512 inline bool allDefined(const Spread& spread) {
  if (spread.defined == nullptr)
    return true;
  if (spread.uniform)
    return std::memcmp(spread.defined + spread.first, std::array{~0ULL, ~0ULL}.data(), Size) == 0;
  const __m512i ones = _mm512_set1_epi32(static_cast<int>(lowBits(8 * Size)));
  __m512i bits = ones;
  for (const __m512i& vector : fetchLanes<Size>(spread.defined, spread).vectors)
    bits = _mm512_and_si512(bits, vector);
  return _mm512_cmpneq_epi32_mask(bits, ones) == 0;
}

/// Marks `Size` bytes of each lane as defined.
template <unsigned Size>
PTXI_AVX512 inline void defineAll(const Spread& spread) {
  if (spread.defined == nullptr)
    return;
  PackedLanes<Size> ones;
  for (__m512i& vector : ones.vectors)
    vector = _mm512_set1_epi32(-1);
  putLanes(spread.defined, spread, ones);
}

} // namespace ptxi::machine
