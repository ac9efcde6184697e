#pragma once

#include "isa/matrix/packed_factor.h"
#include "isa/tcgen05/tensor_access.h"

namespace ptxi::isa {

/// A matrix in shared memory that a tcgen05 descriptor names. It is located when the instruction is issued, and read
/// when that completes. A line is a row of A or a column of B.
class SharedMatrix {
public:
  struct Shape {
    unsigned lines = 0;
    unsigned depth = 0;
    unsigned elementBits = 0;
    /// The elements at the start of each 16-byte piece. The rest of it is padding.
    unsigned perPiece = 0;
    /// A piece holds neighbouring lines at one depth, and not a stretch of one line.
    bool transposed = false;
    unsigned firstLine = 0;
  };

  /// Where the elements go in a dense matrix.
  struct Placement {
    unsigned first = 0;
    unsigned lineStep = 0;
    unsigned depthStep = 0;
  };

  /// Checks the descriptor and the bounds in `owner`'s shared memory, and announces the reads.
  SharedMatrix(const LaneOperands& operands, const machine::Block& owner, std::uint64_t descriptor, const Shape& shape,
               const machine::AsyncTicket& ticket);

  /// Elements that were out of bounds are zeros.
  void read(const machine::Warp& warp, const machine::Op& op, Placement placement, Matrix& matrix) const;
  /// Returns false, and reads nothing, unless all is in bounds, defined, and of elements that fill their bytes.
  bool read(PackedFactor& factor) const { return located_->whole && located_->whole->read(factor); }

private:
  struct Located {
    std::vector<machine::Place> pieces;
    /// The same bytes in as few ranges as there can be.
    std::vector<std::pair<machine::Footprint, machine::Access>> ranges;
    std::optional<FactorPieces> whole;
  };

  Located locate(const LaneOperands& operands, const machine::Block& owner, std::uint64_t descriptor) const;
  /// The first line and depth of a piece.
  std::pair<unsigned, unsigned> positionOf(unsigned piece) const;
  unsigned usedBytes() const { return shape_.perPiece * shape_.elementBits / 8; }

  Shape shape_;
  std::shared_ptr<const Located> located_;
};

/// Ends the launch at a descriptor that the hardware does not take.
[[noreturn]] void refuseDescriptor(const machine::Actor& actor, const std::string& problem);

} // namespace ptxi::isa
