#include "trace/format/hex_row.h"

#include <llvm/Support/Endian.h>

#include <cstring>

namespace ptxi::trace {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// The value of the `Digits` characters at `text`, of which 8 must be readable. Sets bits in `wrong` unless all are
/// lower-case hex digits.
template <unsigned Digits>
[[gnu::always_inline]] inline std::uint64_t hexValueAt(const char* text, std::uint64_t& wrong) {
  if constexpr (Digits > 8) {
    return hexValueAt<8>(text, wrong) << 32 | hexValueAt<8>(text + 8, wrong);
  } else {
    std::uint64_t characters = llvm::support::endian::read64be(text);
    if constexpr (Digits < 8)
      characters = characters >> 8 * (8 - Digits) | '0' * kEachByte << 8 * Digits;
    std::uint64_t value = ((characters & 0xf * kEachByte) + 9 * (characters >> 6 & kEachByte)) & 0xf * kEachByte;
    const std::uint64_t letters = (value + 6 * kEachByte) >> 4 & kEachByte;
    wrong |= (value + '0' * kEachByte + ('a' - '9' - 1) * letters) ^ characters; // It must spell what was there.
    value = (value | value >> 4) & 0x00ff00ff00ff00ff;
    value = (value | value >> 8) & 0x0000ffff0000ffff;
    return (value | value >> 16) & 0xffffffff;
  }
}

template <unsigned Digits>
std::size_t readRowOf(std::string_view text, Row& row) {
  constexpr std::string_view kNull = "null";
  constexpr std::string_view kOpening = "\"0x";
  constexpr std::size_t kMostRead = kOpening.size() + std::max(Digits, 8U) + 2;
  std::size_t at = 1;
  std::uint64_t wrong = 0;
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (at + kMostRead > text.size())
      return 0;
    if (std::memcmp(&text[at], kOpening.data(), kOpening.size()) == 0) {
      at += kOpening.size();
      row.values[lane] = hexValueAt<Digits>(&text[at], wrong);
      lanes |= laneBit(lane);
      wrong |= text[at + Digits] ^ '"';
      at += Digits + 1;
    } else {
      wrong |= std::memcmp(&text[at], kNull.data(), kNull.size()) != 0 ? 1 : 0;
      at += kNull.size();
    }
    wrong |= text[at++] ^ (lane + 1 < kWarpSize ? ',' : ']');
  }
  row.lanes = lanes;
  row.digits = Digits;
  return wrong == 0 && lanes != 0 ? at : 0;
}

} // namespace

std::size_t readPlainRow(std::string_view text, Row& row) {
  const std::size_t first = text.find('"');
  if (!text.starts_with('[') || first == std::string_view::npos)
    return 0;
  switch (text.find('"', first + 1) - first - 3) {
  case 1: return readRowOf<1>(text, row);
  case 2: return readRowOf<2>(text, row);
  case 4: return readRowOf<4>(text, row);
  case 8: return readRowOf<8>(text, row);
  case 16: return readRowOf<16>(text, row);
  default: return 0;
  }
}

} // namespace ptxi::trace
