#pragma once

#include "ir/instruction.h"
#include "isa/matrix/fragment.h"

namespace ptxi::isa {

/// D[m×n] = A[m×k] × B[k×n] + C[m×n].
struct MatrixShape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
};

/// What a modifier such as `.m16n8k16` says.
MatrixShape shapeOf(const ir::Instruction& instruction);

/// An operand whose registers, in all threads together, hold a matrix.
struct MatrixOperand {
  std::string_view name; ///< "A", "B", "C" or "D"; "M" for what ldmatrix, stmatrix and movmatrix move.
  unsigned index = 0;    ///< Into Instruction::operands. It is a Vector, but a lone register for movmatrix.
  FragmentLayout layout;
  ir::Type type = ir::Type::None; ///< Of an element.
};

/// Those of an mma, wmma, wgmma, ldmatrix, stmatrix or movmatrix, in the order written; none for other instructions.
/// Where one instruction handles several matrices, as ldmatrix.x4 and mma.m8n8k4 do, they lie one below the other.
std::vector<MatrixOperand> matrixOperandsOf(const ir::Instruction& instruction);

/// A row's check: each of these operands has as many registers as its layout.
std::string checkFragmentSizes(const ir::Instruction& instruction);

} // namespace ptxi::isa
