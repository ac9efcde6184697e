#pragma once

#include "isa/matrix/matrix_descriptor.h"
#include "isa/matrix/packed_factor.h"
#include "isa/matrix/packed_mma.h"
#include "machine/async/async.h"

namespace ptxi::isa {

/// What a wgmma asks of each warp of its warpgroup.
struct GroupProduct {
  static constexpr unsigned kWarps = 4;
  static constexpr unsigned kRowsOfWarp = 16;

  /// How A or B enters the product.
  struct Factor {
    bool isB = false;
    bool negated = false;
    bool transposed = false;
    unsigned lines = 0; ///< The warp's rows of A, or the columns of B.
    unsigned depth = 0; ///< Of what is stored: a sparse A has half the depth of B.
  };

  Fragment sum;
  std::optional<Fragment> heldA; ///< If A is in registers.
  Factor a;
  Factor b;
  unsigned factorBits = 0;
  MatrixProduct product;
  std::optional<Sparsity> sparsity;
  unsigned selector = 0;
  std::optional<numeric::PackedProduct> packed;

  unsigned elementsInPiece() const { return MatrixDescriptor::kPieceBytes * 8 / factorBits; }
};

/// Issues one warp's share of the party's wgmma, whose data is a GroupProduct. Its registers of A are read now; shared
/// memory and the accumulator only later. Unless `quickly`, it takes the general way throughout.
std::unique_ptr<machine::Computation> startGroupProduct(machine::Warp& warp, const machine::Party& party,
                                                        const machine::AsyncTicket& ticket, bool quickly);

} // namespace ptxi::isa
