#include "isa/matrix/packed_factor.h"

namespace ptxi::isa {

using numeric::kCoreBytes;
using numeric::kCoreLines;
using numeric::kCorePieceBytes;

void PackedFactor::reset(unsigned lines, unsigned pieces) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t count = lines / kCoreLines * pieces;
  std::size_t room = count * kCoreBytes + kCacheLine;
  pieces_ = pieces;
  bytes_ = std::make_unique_for_overwrite<std::uint8_t[]>(room);
  void* first = bytes_.get();
  std::align(kCacheLine, count * kCoreBytes, first, room);
  cores_.resize_for_overwrite(count);
  for (std::size_t i = 0; i < count; ++i)
    cores_[i] = static_cast<std::uint8_t*>(first) + i * kCoreBytes;
}

void PackedFactor::unpack(unsigned elementBits, bool isB, Matrix& matrix) const {
  const unsigned lines = cores_.size() / pieces_ * kCoreLines;
  const unsigned size = elementBits / 8;
  const unsigned depth = pieces_ * kCorePieceBytes / size;
  matrix.reset(std::size_t{lines} * depth, elementBits);
  for (unsigned line = 0; line < lines; ++line)
    for (unsigned k = 0; k < depth; ++k) {
      std::uint32_t word = 0;
      std::memcpy(&word, byteOf(line, k * size & ~3U), sizeof word);
      matrix.words()[isB ? k * lines + line : line * depth + k] = word >> k * elementBits % 32 & matrix.elementMask();
    }
}

std::optional<FactorPieces> FactorPieces::of(std::span<const machine::Place> pieces, const Shape& shape) {
  FactorPieces all;
  all.shape_ = shape;
  all.region_ = pieces.front().region;
  const unsigned perLine = all.piecesInLine();
  const auto liesApart = [&](machine::Place place) { return !place || place.region != all.region_; };
  if (shape.lines % kCoreLines != 0 || pieces.size() != shape.lines * perLine || std::ranges::any_of(pieces, liesApart))
    return std::nullopt;
  for (unsigned i = 0; i < pieces.size(); ++i) {
    const unsigned core = i / kCoreLines;
    const unsigned line = core / perLine * kCoreLines + i % kCoreLines;
    all.offsets_.push_back(pieces[shape.transposed ? i : line * perLine + core % perLine].offset);
  }
  return all;
}

bool FactorPieces::read(PackedFactor& factor) const {
  if (!piecesAreDefined(region_->defined, offsets_))
    return false;
  factor.reset(shape_.lines, piecesInLine());
  if (!shape_.transposed || shape_.elementBits == 16)
    numeric::gatherCores(region_->bytes, offsets_.data(), shape_.transposed, factor.cores());
  else if (shape_.elementBits == 8)
    readTransposed<1>(factor);
  else
    readTransposed<4>(factor);
  return true;
}

template <unsigned Bytes>
void FactorPieces::readTransposed(PackedFactor& factor) const {
  constexpr unsigned kLinesInPiece = kCorePieceBytes / Bytes;
  const std::uint32_t* offset = offsets_.data();
  for (unsigned first = 0; first < shape_.lines; first += kLinesInPiece)
    for (unsigned k = 0; k < shape_.depth; ++k) {
      const std::uint8_t* piece = region_->bytes + *offset++;
      for (unsigned i = 0; i < kLinesInPiece; ++i)
        std::memcpy(factor.byteOf(first + i, k * Bytes), piece + i * Bytes, Bytes);
    }
}

bool piecesAreDefined(const std::uint8_t* defined, std::span<const std::uint32_t> offsets) {
  if (defined == nullptr)
    return true;
  std::array<std::uint64_t, 2> common = {~std::uint64_t{0}, ~std::uint64_t{0}};
#pragma GCC unroll 8
  for (const std::uint32_t offset : offsets) {
    std::array<std::uint64_t, 2> piece;
    std::memcpy(piece.data(), defined + offset, kCorePieceBytes);
    common = {common[0] & piece[0], common[1] & piece[1]};
  }
  return ~(common[0] & common[1]) == 0;
}

} // namespace ptxi::isa
