#pragma once

#include "native/row.h"
#include "numeric/gpu_float.h"

// What the translations of floating-point instructions share. A row holds floats, or doubles if it is wide.
namespace ptxi::native {

/// A constant as wide as `like`.
Row floatOf(const Row& like, double value);
Row signBitOf(const Row& like);

/// Applies an operation that rounds.
Row rounded(Opcode opcode, std::initializer_list<Row> arguments, numeric::Rounding rounding);

/// Words as doubles, and doubles that fit into words as those.
Row doubleFromWord(const Row& row, bool isSigned);
Row wordFromDouble(const Row& row, numeric::Rounding rounding);

/// Says that the host's arithmetic made the row's NaNs. Those of doubles are the GPU's already.
Row withHostNans(Row row);

Row isNan(const Row& row);
/// What `.ftz` does to an operand of 32 bits.
Row flushed(const Row& row);
Row saturated(const Row& row);

/// Element 0 or 1 of words of f16 or bf16, as a float. A NaN stays a NaN, but not the GPU's.
Row floatFromHalf(const Row& row, numeric::Format format, unsigned element);
/// Rounds to nearest, into the low bits of words.
Row halfFromFloat(const Row& row, numeric::Format format);

} // namespace ptxi::native
