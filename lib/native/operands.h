#pragma once

#include "isa/alu/primitive.h"
#include "native/row.h"

#include <llvm/ADT/SmallVector.h>

// Native code states a second time what the commonest instructions compute. The lane functions under lib/isa remain the
// definition, and test/unit/native compares the two.
namespace ptxi::native {

using machine::Primitive;

/// An op, and the rows of its sources.
struct Operands {
  const machine::Op& op;
  Graph& graph;
  /// As they are, which may be with Row::hostNans.
  llvm::SmallVector<Row, 4> numbers;

  Primitive primitive() const { return op.detail->semantics.primitive; }
  ir::Type type(std::size_t position = 0) const { return op.instruction().type(position); }
  /// A source, bit for bit.
  Row operator[](std::size_t index) const {
    return numbers[index].hostNans ? withGpuNans(numbers[index]) : numbers[index];
  }
  /// A source of the instruction's integer type, which fills its lanes even if that has 16 bits.
  Row integer(std::size_t index) const { return extended((*this)[index], ir::bitsOf(type()), ir::isSigned(type())); }
};

/// A row for each destination, or none if only the op's handler can compute them.
using Results = llvm::SmallVector<Row, 2>;

/// Moves, logic, shifts and selections, whatever their type.
Results translateBits(const Operands& in);
Results translateIntegers(const Operands& in);
Results translateFloats(const Operands& in);
Results translateComparison(const Operands& in);
Results translateConversion(const Operands& in);

} // namespace ptxi::native
