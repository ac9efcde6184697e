#include "numeric/packed/core_matrix.h"

#if defined(__x86_64__)
#include "numeric/packed/vectors.h"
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
PTXI_AVX512 void gatherCoresWithAvx512(const std::uint8_t* base, const std::uint32_t* offsets, bool transposed,
                                       std::span<void* const> cores) {
  using namespace avx512;
  static constexpr auto kLow = vectorOf<std::uint16_t>([](unsigned i) { return i % 8 * 8 + i / 8; });
  static constexpr auto kHigh = vectorOf<std::uint16_t>([](unsigned i) { return i % 8 * 8 + i / 8 + 4; });
  for (void* to : cores) {
    Core core = {joinPieces(base + offsets[0], base + offsets[1], base + offsets[2], base + offsets[3]),
                 joinPieces(base + offsets[4], base + offsets[5], base + offsets[6], base + offsets[7])};
    if (transposed)
      core = {_mm512_permutex2var_epi16(core.low, load(kLow), core.high),
              _mm512_permutex2var_epi16(core.low, load(kHigh), core.high)};
    storeCore(to, core);
    offsets += kCoreLines;
  }
}
#endif

} // namespace

void gatherCores(const std::uint8_t* base, const std::uint32_t* offsets, bool transposed,
                 std::span<void* const> cores) {
#if defined(__x86_64__)
  if (processorLevel() == ProcessorLevel::Avx512)
    return gatherCoresWithAvx512(base, offsets, transposed, cores);
#endif
  for (std::size_t i = 0; i < cores.size(); ++i)
    gatherCorePlainly(base, offsets + i * kCoreLines, transposed, cores[i]);
}

} // namespace ptxi::numeric
