#pragma once

#include "isa/matrix/matrix.h"
#include "machine/async/transfer.h"
#include "numeric/packed/core_matrix.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::isa {

/// A copy of A or B as core matrices, of which every bit is defined.
class PackedFactor {
public:
  /// Makes room for lines of so many 16-byte pieces.
  void reset(unsigned lines, unsigned pieces);

  bool empty() const { return cores_.empty(); }
  /// In the order of numeric::PackedFactors.
  std::span<void* const> cores() const { return {cores_.data(), cores_.size()}; }
  /// `along` counts the bytes of the line.
  std::uint8_t* byteOf(unsigned line, unsigned along) const {
    using namespace numeric;
    return static_cast<std::uint8_t*>(cores_[line / kCoreLines * pieces_ + along / kCorePieceBytes]) +
           line % kCoreLines * kCorePieceBytes + along % kCorePieceBytes;
  }

  /// Gives each element a word, in a row-major A or B.
  void unpack(unsigned elementBits, bool isB, Matrix& matrix) const;

private:
  unsigned pieces_ = 0;
  std::unique_ptr<std::uint8_t[]> bytes_;
  llvm::SmallVector<void*, 4> cores_;
};

/// Where a factor lies that is wholly within one shared variable.
class FactorPieces {
public:
  struct Shape {
    unsigned lines = 0;
    unsigned depth = 0;
    unsigned elementBits = 0; ///< 8, 16 or 32.
    /// A piece holds neighbouring lines at one depth, and not a stretch of one line.
    bool transposed = false;
  };

  /// The pieces of each line, or of each group of lines, follow each other along K. Nothing if they lie apart, or do
  /// not make whole core matrices.
  static std::optional<FactorPieces> of(std::span<const machine::Place> pieces, const Shape& shape);

  /// Returns false, and reads nothing, if some bit is undefined.
  bool read(PackedFactor& factor) const;

private:
  unsigned piecesInLine() const { return shape_.depth * shape_.elementBits / 8 / numeric::kCorePieceBytes; }
  template <unsigned Bytes>
  void readTransposed(PackedFactor& factor) const;

  Shape shape_;
  const machine::Region* region_ = nullptr;
  /// Core matrix by core matrix, unless the elements must be moved one by one.
  std::vector<std::uint32_t> offsets_;
};

/// Whether all bits are defined in the pieces at these offsets. `defined` may be null.
bool piecesAreDefined(const std::uint8_t* defined, std::span<const std::uint32_t> offsets);

} // namespace ptxi::isa
