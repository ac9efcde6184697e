#pragma once

#include "isa/matrix/matrix_operands.h"

namespace ptxi::isa {

/// What the modifiers and the operands' shapes say about a tcgen05.mma.
struct ProductForm {
  enum class Kind : std::uint8_t { F16, Tf32, F8f6f4, I8, Mxf8f6f4, Mxf4, Mxf4nvf4 };

  static ProductForm of(const ir::Instruction& instruction);

  bool isScaled() const { return kind >= Kind::Mxf8f6f4; }
  /// Whether two elements share a byte.
  bool packsNibbles() const { return kind >= Kind::Mxf4; }

  Kind kind = Kind::F16;
  bool pair = false;
  bool sparse = false;
  bool weightStationary = false;
  bool aInTensorMemory = false;
  bool shiftsA = false;
  bool masksLanes = false;
  bool hasLastOperand = false; ///< The scale of the accumulator, or under .ws the mask of zero columns.
  /// How many stored elements of a row of A share a scale factor.
  unsigned scaleBlock = 0;
};

/// The 32 bits that give a tcgen05.mma its shape and types.
struct ProductDescriptor {
  struct Factor {
    ir::Type type = ir::Type::None;
    bool negated = false;
    bool transposed = false;
    unsigned scaleByte = 0; ///< The first byte of a cell that holds its scale factors.
  };

  /// Types that the form does not have become None.
  static ProductDescriptor decode(const ProductForm& form, std::uint32_t bits);
  /// Why the hardware would refuse it, or nothing.
  std::string problem(const ProductForm& form) const;

  /// The elements of a row of A that are stored.
  unsigned storedDepth() const { return sparse ? shape.k / 2 : shape.k; }

  MatrixShape shape; ///< Of both blocks of a pair together.
  Factor a;
  Factor b;
  ir::Type sum = ir::Type::F32;
  ir::Type scale = ir::Type::None;
  bool sparse = false;
  bool saturates = false;
  unsigned metadataColumn = 0;
};

/// The 64 bits by which tcgen05.mma.ws replaces columns of B with zeros, and shifts the others.
class ZeroColumnMask {
public:
  explicit ZeroColumnMask(std::uint64_t bits = 0) : bits_(bits) {}

  /// `column` counts within one of the up to four parts into which the product's layout folds N.
  bool zeroes(unsigned part, unsigned column) const;
  unsigned shift() const { return bits_ >> 56 & 0x3f; }

private:
  std::uint64_t bits_;
};

} // namespace ptxi::isa
