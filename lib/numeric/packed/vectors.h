#pragma once

// The vectors of AVX2 or of AVX-512, as PTXI_VECTOR_BYTES says, and what C++'s operators cannot do with them. The
// headers that build on this one are compiled once for each width.

#include "numeric/packed/core_matrix.h"
#include "support/processor.h"

#include <array>

// GCC 12 takes the intrinsics' own undefined vectors for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop

#if PTXI_VECTOR_BYTES == 64
#define PTXI_VECTORS_NAMESPACE ptxi::numeric::packed::avx512
#define PTXI_VECTORS PTXI_AVX512
#define PTXI_INTRINSIC(name) _mm512_##name
#else
#define PTXI_VECTORS_NAMESPACE ptxi::numeric::packed::avx2
#define PTXI_VECTORS PTXI_AVX2
#define PTXI_INTRINSIC(name) _mm256_##name
#endif

namespace PTXI_VECTORS_NAMESPACE {

inline constexpr std::size_t kVectorBytes = PTXI_VECTOR_BYTES;
inline constexpr unsigned kLanes = kVectorBytes / sizeof(std::uint32_t);
inline constexpr unsigned kWordsInPiece = kCorePieceBytes / sizeof(std::uint32_t);
inline constexpr unsigned kPiecesInVector = kVectorBytes / kCorePieceBytes;
inline constexpr unsigned kVectorsInCore = kCoreBytes / kVectorBytes;

using Words = std::int32_t __attribute__((vector_size(kVectorBytes)));
using Unsigned = std::uint32_t __attribute__((vector_size(kVectorBytes)));
using Halves = std::int16_t __attribute__((vector_size(kVectorBytes)));
using Floats = float __attribute__((vector_size(kVectorBytes)));
/// What the intrinsics take.
using Integers = long long __attribute__((vector_size(kVectorBytes)));

template <class To, class From>
PTXI_VECTORS inline To as(From vector) {
  return reinterpret_cast<To>(vector);
}

/// A vector's worth of `Index`, each of which is `pick(position)`.
template <class Index, class Pick>
constexpr auto vectorOf(Pick pick) {
  std::array<Index, kVectorBytes / sizeof(Index)> values{};
  for (unsigned i = 0; i < values.size(); ++i)
    values[i] = pick(i);
  return values;
}

PTXI_VECTORS inline Words load(const void* vectors, std::size_t index = 0) {
  return as<Words>(PTXI_INTRINSIC(loadu_ps)(static_cast<const float*>(vectors) + index * kLanes));
}

template <class Vector>
PTXI_VECTORS inline void store(void* vectors, std::size_t index, Vector value) {
  PTXI_INTRINSIC(storeu_ps)(static_cast<float*>(vectors) + index * kLanes, as<Floats>(value));
}

PTXI_VECTORS inline __m128i loadPiece(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

PTXI_VECTORS inline Words repeated(std::int32_t word) { return as<Words>(PTXI_INTRINSIC(set1_epi32)(word)); }
PTXI_VECTORS inline Floats repeated(float number) { return PTXI_INTRINSIC(set1_ps)(number); }
PTXI_VECTORS inline Halves repeatedHalf(std::int16_t half) { return as<Halves>(PTXI_INTRINSIC(set1_epi16)(half)); }

PTXI_VECTORS inline Words larger(Words a, Words b) {
  return as<Words>(PTXI_INTRINSIC(max_epi32)(as<Integers>(a), as<Integers>(b)));
}
PTXI_VECTORS inline Halves larger(Halves a, Halves b) {
  return as<Halves>(PTXI_INTRINSIC(max_epi16)(as<Integers>(a), as<Integers>(b)));
}
template <class Vector>
PTXI_VECTORS inline Vector smaller(Vector a, Vector b) {
  return a < b ? a : b;
}

PTXI_VECTORS inline Words wrappingSum(Words a, Words b) { return as<Words>(as<Unsigned>(a) + as<Unsigned>(b)); }
PTXI_VECTORS inline Words upperHalves(Words words) { return as<Words>(as<Unsigned>(words) >> 16); }
PTXI_VECTORS inline Halves shiftedDown(Halves halves, int count) {
  return as<Halves>(PTXI_INTRINSIC(srli_epi16)(as<Integers>(halves), count));
}
PTXI_VECTORS inline Words truncated(Floats numbers) { return as<Words>(PTXI_INTRINSIC(cvttps_epi32)(numbers)); }

/// In each word, the sum of the products of both halves.
PTXI_VECTORS inline Words dotProducts(Halves a, Halves b) {
  return as<Words>(PTXI_INTRINSIC(madd_epi16)(as<Integers>(a), as<Integers>(b)));
}

/// Within each piece. A pick with its top bit set gives zero.
PTXI_VECTORS inline Halves pickBytes(Words bytes, Halves picks) {
  return as<Halves>(PTXI_INTRINSIC(shuffle_epi8)(as<Integers>(bytes), as<Integers>(picks)));
}

/// In each piece, every other word of `near` and then of `far`.
template <unsigned Parity>
PTXI_VECTORS inline Words alternate(Words near, Words far) {
  constexpr int kPicks = _MM_SHUFFLE(2 + Parity, Parity, 2 + Parity, Parity);
  return as<Words>(PTXI_INTRINSIC(shuffle_ps)(as<Floats>(near), as<Floats>(far), kPicks));
}

/// Rounds to f16, into the low bits of each word.
PTXI_VECTORS inline Words toHalves(Floats numbers) {
  return as<Words>(PTXI_INTRINSIC(cvtepu16_epi32)(PTXI_INTRINSIC(cvtps_ph)(numbers, _MM_FROUND_TO_NEAREST_INT)));
}

#if PTXI_VECTOR_BYTES == 64

PTXI_VECTORS inline bool isZero(Words words) {
  return _mm512_test_epi32_mask(as<Integers>(words), as<Integers>(words)) == 0;
}
PTXI_VECTORS inline Words repeatedPiece(const void* piece) {
  return as<Words>(_mm512_broadcast_i32x4(loadPiece(piece)));
}
PTXI_VECTORS inline Words repeatedEight(const float* words) {
  return as<Words>(_mm512_broadcast_f32x8(_mm256_loadu_ps(words)));
}
PTXI_VECTORS inline Words permuted(Words words, Words picks) {
  return as<Words>(_mm512_permutexvar_epi32(as<Integers>(picks), as<Integers>(words)));
}

PTXI_VECTORS inline Words joinPieces(const std::uint32_t* first, std::size_t pitch) {
  const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(loadPiece(first)), loadPiece(first + pitch), 1);
  return as<Words>(
      _mm512_inserti32x4(_mm512_inserti32x4(two, loadPiece(first + 2 * pitch), 2), loadPiece(first + 3 * pitch), 3));
}

template <unsigned Part>
PTXI_VECTORS inline __m256i partOf(Halves halves) {
  return Part == 0 ? _mm512_castsi512_si256(as<Integers>(halves)) : _mm512_extracti64x4_epi64(as<Integers>(halves), 1);
}

PTXI_VECTORS inline Halves evenFirst(Words pairs) {
  static constexpr auto kPicks = vectorOf<std::uint16_t>([](unsigned i) { return i % kLanes * 2 + i / kLanes; });
  return as<Halves>(_mm512_permutexvar_epi16(as<Integers>(load(&kPicks)), as<Integers>(pairs)));
}

PTXI_VECTORS inline Floats floatsTowardZero(Words words) {
  return _mm512_cvt_roundepi32_ps(as<Integers>(words), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

#else

PTXI_VECTORS inline bool isZero(Words words) {
  return _mm256_testz_si256(as<Integers>(words), as<Integers>(words)) != 0;
}
PTXI_VECTORS inline Words repeatedPiece(const void* piece) {
  return as<Words>(_mm256_broadcastsi128_si256(loadPiece(piece)));
}
PTXI_VECTORS inline Words repeatedEight(const float* words) { return load(words); }
PTXI_VECTORS inline Words permuted(Words words, Words picks) {
  return as<Words>(_mm256_permutevar8x32_epi32(as<Integers>(words), as<Integers>(picks)));
}

/// The pieces lie `pitch` words apart.
PTXI_VECTORS inline Words joinPieces(const std::uint32_t* first, std::size_t pitch) {
  return as<Words>(_mm256_set_m128i(loadPiece(first + pitch), loadPiece(first)));
}

/// The lower or the upper half of a vector.
template <unsigned Part>
PTXI_VECTORS inline __m128i partOf(Halves halves) {
  return Part == 0 ? _mm256_castsi256_si128(as<Integers>(halves)) : _mm256_extracti128_si256(as<Integers>(halves), 1);
}

/// The low halves of all words, and then the high ones.
PTXI_VECTORS inline Halves evenFirst(Words pairs) {
  static constexpr auto kPicks =
      vectorOf<std::uint8_t>([](unsigned i) { return i % 8 / 2 * 4 + i % 16 / 8 * 2 + i % 2; });
  return as<Halves>(_mm256_permute4x64_epi64(as<Integers>(pickBytes(pairs, as<Halves>(load(&kPicks)))), 0xd8));
}

/// AVX2 rounds to nearest, so a result that went away from zero takes one step back.
PTXI_VECTORS inline Floats floatsTowardZero(Words words) {
  const Floats nearest = _mm256_cvtepi32_ps(as<Integers>(words));
  const Integers error = _mm256_sub_epi32(as<Integers>(words), as<Integers>(truncated(nearest)));
  return as<Floats>(as<Words>(nearest) + (as<Words>(_mm256_sign_epi32(error, as<Integers>(words))) >> 31));
}

#endif

template <unsigned Part>
PTXI_VECTORS inline Floats floatsFromF16(Halves halves) {
  return PTXI_INTRINSIC(cvtph_ps)(partOf<Part>(halves));
}

template <unsigned Part>
PTXI_VECTORS inline Floats floatsFromBf16(Halves halves) {
  return as<Floats>(as<Unsigned>(PTXI_INTRINSIC(cvtepu16_epi32)(partOf<Part>(halves))) << 16);
}

/// The pieces of as many lines as a vector has lanes. Once it is transposed, each vector has one word of every line.
struct Slab {
  Words at[kWordsInPiece];
};

/// It undoes itself.
PTXI_VECTORS inline Slab transposed(const Slab& slab) {
  const Integers in[] = {as<Integers>(slab.at[0]), as<Integers>(slab.at[1]), as<Integers>(slab.at[2]),
                         as<Integers>(slab.at[3])};
  const Integers low[] = {PTXI_INTRINSIC(unpacklo_epi32)(in[0], in[1]), PTXI_INTRINSIC(unpacklo_epi32)(in[2], in[3])};
  const Integers high[] = {PTXI_INTRINSIC(unpackhi_epi32)(in[0], in[1]), PTXI_INTRINSIC(unpackhi_epi32)(in[2], in[3])};
  return {{as<Words>(PTXI_INTRINSIC(unpacklo_epi64)(low[0], low[1])),
           as<Words>(PTXI_INTRINSIC(unpackhi_epi64)(low[0], low[1])),
           as<Words>(PTXI_INTRINSIC(unpacklo_epi64)(high[0], high[1])),
           as<Words>(PTXI_INTRINSIC(unpackhi_epi64)(high[0], high[1]))}};
}

/// A word for each line of a slab, in the lanes where `transposed` puts the lines.
PTXI_VECTORS inline Words inLanes(const std::uint32_t* ofLines, unsigned slab) {
  static constexpr auto kLines = vectorOf<std::uint32_t>(
      [](unsigned lane) { return lane % kWordsInPiece * kPiecesInVector + lane / kWordsInPiece; });
  return permuted(load(ofLines, slab), load(&kLines));
}

} // namespace PTXI_VECTORS_NAMESPACE
