#pragma once

#include "isa/matrix/matrix.h"
#include "isa/matrix/matrix_operands.h"
#include "numeric/tensor_sum.h"

namespace ptxi::isa {

/// The arithmetic of one mma, wmma.mma or wgmma, for the rows that one warp computes.
class MatrixProduct {
public:
  struct Types {
    ir::Type a;
    ir::Type b;
    ir::Type c;
    ir::Type d;
  };

  /// `count` products of that shape lie one below the other.
  MatrixProduct(const ir::Instruction& instruction, MatrixShape shape, Types types, unsigned count = 1);

  /// Adds A × B to the sum, which holds C before and D after. All are row-major.
  void accumulate(const numeric::TensorCore& core, Workspace& matrices) const;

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
