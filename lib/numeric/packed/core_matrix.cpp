#include "numeric/packed/core_matrix.h"

#include "support/processor.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <array>
#include <cstring>

namespace ptxi::numeric {
namespace {

void gatherCorePlainly(const std::uint8_t* base, const std::uint32_t* offsets, bool transposed, void* core) {
  using Halves = std::array<std::array<std::uint16_t, kCoreLines>, kCoreLines>;
  Halves pieces;
  for (unsigned line = 0; line < kCoreLines; ++line)
    std::memcpy(&pieces[line], base + offsets[line], kCorePieceBytes);
  Halves turned;
  for (unsigned i = 0; transposed && i < kCoreLines; ++i)
    for (unsigned line = 0; line < kCoreLines; ++line)
      turned[line][i] = pieces[i][line];
  std::memcpy(core, transposed ? &turned : &pieces, kCoreBytes);
}

#if defined(__x86_64__)
/// With lines 0 to 3 in the lower halves of the vectors and 4 to 7 in the upper ones, it leaves two lines in each.
PTXI_AVX2 inline void transposeHalves(__m256i (&lines)[4]) {
  const __m256i low[] = {_mm256_unpacklo_epi16(lines[0], lines[1]), _mm256_unpacklo_epi16(lines[2], lines[3])};
  const __m256i high[] = {_mm256_unpackhi_epi16(lines[0], lines[1]), _mm256_unpackhi_epi16(lines[2], lines[3])};
  const __m256i fours[] = {_mm256_unpacklo_epi32(low[0], low[1]), _mm256_unpackhi_epi32(low[0], low[1]),
                           _mm256_unpacklo_epi32(high[0], high[1]), _mm256_unpackhi_epi32(high[0], high[1])};
  for (unsigned i = 0; i < 4; ++i)
    lines[i] = _mm256_permute4x64_epi64(fours[i], 0xd8);
}

template <bool Transposed>
PTXI_AVX2 void gatherCoresWithAvx2(const std::uint8_t* base, const std::uint32_t* offsets,
                                   std::span<void* const> cores) {
  for (void* to : cores) {
    const auto piece = [&](std::size_t line) { return reinterpret_cast<const __m128i*>(base + offsets[line]); };
    __m256i lines[4];
    for (std::size_t i = 0; i < 4; ++i)
      lines[i] = _mm256_loadu2_m128i(piece(Transposed ? i + 4 : 2 * i + 1), piece(Transposed ? i : 2 * i));
    if constexpr (Transposed)
      transposeHalves(lines);
    for (unsigned i = 0; i < 4; ++i)
      _mm256_storeu_si256(static_cast<__m256i*>(to) + i, lines[i]);
    offsets += kCoreLines;
  }
}
#endif

} // namespace

void gatherCores(const std::uint8_t* base, const std::uint32_t* offsets, bool transposed,
                 std::span<void* const> cores) {
#if defined(__x86_64__)
  if (useAvx2())
    return (transposed ? gatherCoresWithAvx2<true> : gatherCoresWithAvx2<false>)(base, offsets, cores);
#endif
  for (std::size_t i = 0; i < cores.size(); ++i)
    gatherCorePlainly(base, offsets + i * kCoreLines, transposed, cores[i]);
}

} // namespace ptxi::numeric
