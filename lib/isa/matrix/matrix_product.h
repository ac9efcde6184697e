#pragma once

#include "isa/matrix/matrix.h"
#include "isa/matrix/matrix_operands.h"
#include "numeric/packed/packed_sum.h"

namespace ptxi::isa {

/// The arithmetic of one matrix product, for the rows that one warp or one quarter of tensor memory has.
class MatrixProduct {
public:
  struct Types {
    ir::Type a;
    ir::Type b;
    ir::Type c;
    ir::Type d;
    ir::Type scale = ir::Type::None;
    unsigned scaleCount = 0; ///< The scale factors of each row of A and each column of B.
  };

  /// `count` products of that shape lie one below the other.
  MatrixProduct(const ir::Instruction& instruction, MatrixShape shape, Types types, unsigned count = 1);
  /// For tcgen05.mma, whose descriptor says what other products say in their modifiers.
  MatrixProduct(MatrixShape shape, Types types, bool saturates);

  /// Adds A × B to the sum, which holds C before and D after. All are row-major.
  void accumulate(const numeric::TensorCore& core, Workspace& matrices) const;

  /// The same arithmetic for sixteen rows of packed operands, if the types and this processor allow that.
  std::optional<numeric::PackedProduct> packed() const;

private:
  enum class Arithmetic : std::uint8_t { Tensor, Double, Integer, SaturatingInteger, AndCount, XorCount };

  void accumulateDoubles(Workspace& matrices) const;
  void accumulateIntegers(Workspace& matrices) const;
  void spreadUndefined(Workspace& matrices) const;

  MatrixShape shape_;
  Types types_;
  unsigned count_;
  Arithmetic arithmetic_ = Arithmetic::Tensor;
  numeric::Rounding rounding_ = numeric::Rounding::Nearest;
  numeric::TensorProduct tensor_;
};

} // namespace ptxi::isa
