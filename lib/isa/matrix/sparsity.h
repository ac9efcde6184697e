#pragma once

// A sparse A stores half of each row. The row is cut into chunks of four parts, and four bits of metadata for each
// chunk say which two of them are stored. A part is one element, two of 4 bits, or half a tf32.

#include "isa/matrix/matrix.h"
#include "isa/matrix/matrix_operands.h"
#include "numeric/packed/packed_sum.h"

namespace ptxi::isa {

/// Whether the instruction is a product with a sparse A. Its shape then gives the depth of B.
inline bool isSparse(const ir::Instruction& instruction) {
  return instruction.operandIn(ir::Role::SparsityMetadata) != nullptr;
}

/// How the metadata of one sparse product is to be read.
class Sparsity {
public:
  /// `shape` has the depth of B, and `elementBits` is the room that an element of A takes. `ordered` metadata must
  /// name the earlier part of each chunk first.
  Sparsity(MatrixShape shape, unsigned elementBits, bool ordered);

  /// How many values the sparsity selector can take.
  unsigned selectors() const;

  /// Reads the codes of a warp's 16 rows from the lanes that the selector names: one element for each chunk.
  void gather(const machine::Party& party, const machine::Slot& metadata, unsigned selector, Matrix& codes) const;

  /// The same for a packed product. False if any code is undefined, or one that `check` might report.
  bool gatherValid(const machine::Party& party, const machine::Slot& metadata, unsigned selector,
                   numeric::PackedCodes& codes) const;
  void unpack(const numeric::PackedCodes& packed, Matrix& codes) const;
  /// Whether all eight codes of a word are valid.
  bool areValid(std::uint32_t codes) const;

  /// Reports codes that PTX leaves undefined, unless their chunks of the stored A are all zeros, as padding is.
  void check(machine::Warp& warp, const machine::Party& party, const Matrix& codes, const Matrix& a) const;

  /// Replaces B by one matrix for each row of A, with those rows of B that the row's stored elements meet. What is
  /// left are `shape.m` dense products of rowShape(). An undefined code makes its elements of A undefined.
  void select(const Matrix& codes, Workspace& matrices) const;
  MatrixShape rowShape() const { return {1, shape_.n, shape_.k / 2}; }

private:
  unsigned chunksInRow() const { return shape_.k / chunkElements_; }
  /// The column of the dense A, within the chunk, of one of the chunk's stored elements.
  unsigned columnOf(unsigned code, unsigned stored) const;

  MatrixShape shape_;
  unsigned elementBits_;
  unsigned chunkElements_;
  bool ordered_;
};

/// That of an mma.sp or a wgmma.mma_async.sp, for the rows of one warp.
Sparsity sparsityOf(const ir::Instruction& instruction, unsigned elementBits);

/// The operand after the metadata.
unsigned sparsitySelectorOf(const ir::Instruction& instruction);

/// A row's check: the selector suits the shape.
std::string checkSparsitySelector(const ir::Instruction& instruction, unsigned elementBits);

} // namespace ptxi::isa
