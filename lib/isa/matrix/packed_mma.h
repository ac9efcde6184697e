#pragma once

#include "isa/matrix/matrix_product.h"
#include "isa/matrix/sparsity.h"

namespace ptxi::isa {

/// Writes the address of each slot's row to `rows`. False if any holds an undefined bit.
inline bool findDefinedRows(const machine::Rows& all, std::span<const machine::Slot> slots, void** rows) {
  // A copy cannot be changed by the stores below.
  const machine::Rows banks = all;
  const LaneMask* const ofRows = all.frame->undefined.data();
  LaneMask undefined = 0;
  for (const machine::Slot& slot : slots) {
    undefined |= ofRows[slot.row];
    *rows++ = banks.row<void>(slot);
  }
  return undefined == 0;
}

/// Makes all lanes of the slots defined.
inline void markRowsDefined(const machine::Rows& all, std::span<const machine::Slot> slots) {
  for (const machine::Slot& slot : slots)
    machine::markDefined(*all.frame, slot, kAllLanes);
}

/// The quick way to an mma or a wmma.mma of sixteen rows, whose registers are core matrices as they stand.
class PackedMma {
public:
  /// `operands` are D, A, B and C. Nothing if the product or this processor does not suit.
  static std::optional<PackedMma> of(std::span<const MatrixOperand> operands, const MatrixProduct& product,
                                     const std::optional<Sparsity>& sparsity, unsigned selector);

  /// Returns false, having done nothing, if the product must go the general way.
  bool run(const machine::Warp& warp, const machine::Party& party, const numeric::BlockScales& scales = {}) const;

private:
  static constexpr unsigned kMostFactorRegisters = 8;
  static constexpr unsigned kMostSumRegisters = 8;
  /// The fragments of wmma hold copies.
  static constexpr unsigned kMostSourceRegisters = 2 * kMostFactorRegisters + kMostSumRegisters;

  numeric::PackedProduct product_;
  std::optional<Sparsity> sparsity_;
  unsigned selector_ = 0;
  /// Which source each core matrix of A is, and then each of B.
  std::array<std::uint8_t, kMostFactorRegisters> sources_{};
  unsigned coresOfA_ = 0;
  unsigned cores_ = 0;
  unsigned firstOfC_ = 0;
};

} // namespace ptxi::isa
