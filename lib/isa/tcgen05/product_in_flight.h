#pragma once

#include "isa/matrix/matrix_product.h"
#include "isa/tcgen05/product_layout.h"
#include "isa/tcgen05/shared_matrix.h"

namespace ptxi::isa {

/// A tcgen05.mma that has been issued. Its registers are read at once; shared and tensor memory only when it completes.
class TensorProductInFlight final : public machine::Computation {
public:
  /// The op's data is its ProductForm. Ends the launch if a descriptor is invalid. Unless `quickly`, it takes the
  /// general way throughout.
  TensorProductInFlight(LaneOperands& operands, const machine::AsyncTicket& ticket, bool quickly);

  void fetch() override {}
  void deliver() override;

private:
  /// The operands, in the order written.
  struct Operands {
    static Operands read(LaneOperands& operands, const ProductForm& form);

    TensorAddress d;
    TensorAddress a;
    std::uint64_t descriptorOfA = 0;
    std::uint64_t descriptorOfB = 0;
    TensorAddress metadata;
    ProductDescriptor product;
    TensorAddress scalesOfA;
    TensorAddress scalesOfB;
    /// The lanes that keep their old sums, in each block.
    std::array<TensorTile::LaneSet, 2> disabled{};
    bool accumulates = false;
    unsigned accumulatorShift = 0;
    ZeroColumnMask zeroColumns;
  };

  /// One block's part in the product.
  struct Share {
    machine::Block* block;
    std::optional<SharedMatrix> a;
    SharedMatrix b;
  };

  /// Rows that are computed together: all of a quarter, or one of them if each selects its own rows of B.
  struct Batch {
    TensorMemory& memory;
    unsigned quarter;
    unsigned firstRow; ///< Within the quarter.
    unsigned rows;

    /// `cell` is relative to an operand's address and the quarter's first lane.
    TensorAddress cellOf(TensorAddress operand, TensorAddress cell) const {
      return {quarter * kWarpSize + operand.lane + cell.lane, operand.column + cell.column};
    }
  };

  /// What the shares have in shared memory, for the quick way.
  struct Packed {
    numeric::PackedProduct product;
    std::array<PackedFactor, 2> a;
    std::array<PackedFactor, 2> b;
    llvm::SmallVector<const void*, 64> coresOfB;
  };

  void touchOperands(const machine::Actor& actor, unsigned share) const;
  SharedMatrix::Shape shapeInSharedMemory(const ProductDescriptor::Factor& factor, unsigned lines,
                                          unsigned depth) const;
  unsigned scaleCount() const { return form_.isScaled() ? given_.product.storedDepth() / form_.scaleBlock : 0; }
  /// The bits that an element of A takes in tensor memory.
  unsigned containerBits() const { return form_.packsNibbles() ? 4 : ir::bitsOf(given_.product.a.type); }

  MatrixProduct arithmeticOf(unsigned rows) const;

  std::optional<Packed> readPacked(const MatrixProduct& arithmetic) const;
  /// These are for a batch of sixteen rows. They return false, having changed nothing, if it must go the general way.
  bool readPackedCodes(const Batch& strip, numeric::PackedCodes& codes) const;
  bool sumPacked(const Packed& packed, unsigned share, const Batch& strip, Workspace& matrices) const;

  /// The general way. It reads `a` and `b` from shared memory if they are still empty.
  void sumMatrices(unsigned share, const Batch& strip, Matrix& a, Matrix& b, Workspace& matrices) const;
  void readField(const Batch& batch, TensorAddress base, ProductLayout::Place place, Matrix& matrix,
                 std::size_t index) const;
  void gatherA(const Batch& batch, const Matrix& inSharedMemory, Matrix& a) const;
  void gatherB(const Batch& batch, const Matrix& whole, Matrix& b) const;
  /// For each stored element of the batch's rows of A, the row of B that it meets.
  std::vector<unsigned> depthsOf(const Batch& batch) const;
  void gatherScales(const Batch& batch, Workspace& matrices) const;
  void gatherSums(const Batch& batch, Matrix& sums) const;
  void scatterSums(const Batch& batch, const Matrix& sums, LaneMask disabled) const;

  machine::Actor actor_;
  const ProductForm& form_;
  Operands given_;
  ProductLayout layout_;
  bool quickly_;
  std::vector<Share> shares_;
};

} // namespace ptxi::isa
