#pragma once

// The quick way to a tensor core's sum: sixteen rows at a time in vector registers, from operands that stay packed as
// the GPU holds them. It gives the bits of numeric/tensor_sum.h, and leaves all that is unusual to that.

#include "numeric/packed/core_matrix.h"
#include "numeric/tensor_sum.h"

#include <array>
#include <optional>

namespace ptxi::numeric {

inline constexpr unsigned kPackedRows = 16;
inline constexpr unsigned kMostPackedColumns = 256;

/// A product of s8 or u8, whose sum is an s32.
struct IntegerFactors {
  bool signedA = false;
  bool signedB = false;
  bool saturates = false;
};

struct PackedProduct {
  /// `m` is kPackedRows, `n` a multiple of 8, and `k` the depth of A, whose lines take 16 or 32 bytes. The factors are
  /// f16, bf16, tf32, e4m3 or e5m2 and equally wide, and C has the format of D.
  TensorProduct tensor;
  /// With these the formats count for nothing.
  std::optional<IntegerFactors> integers;
  /// One of the factors has its sign flipped.
  bool negated = false;
};

/// The metadata of a sparse A: for each row, four bits for each of its first eight chunks, then for the next eight.
using PackedCodes = std::array<std::array<std::uint32_t, kPackedRows>, 2>;

struct PackedFactors {
  /// Core matrices: all those of the first eight lines in the order of K, then those of the next eight.
  const void* const* a = nullptr;
  const void* const* b = nullptr;
  /// If A is sparse. B is then twice as deep.
  const PackedCodes* codes = nullptr;
  /// None, or one power of two for each line.
  BlockScales scales;
};

/// The registers of a warp's fragment, in the order of `mma` and `wgmma`. D may be any of the operands.
struct SumsInRegisters {
  const void* const* c = nullptr; ///< Null for zeros.
  void* const* d = nullptr;
};

/// Rows with an element in the low bits of each word, as tensor memory has them.
struct SumsInRows {
  std::uint32_t* cells = nullptr;
  std::size_t pitch = 0;
  bool accumulates = true; ///< Otherwise C is zero.
};

/// Whether this processor can compute packed products at all.
bool canSumPacked();

/// Call these only if it can. They return false, having changed nothing, at an infinity or a NaN, at a sum near the
/// ends of an f32's range, and under rules that no GPU has.
bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRegisters& sums);
bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRows& sums);

} // namespace ptxi::numeric
