#include "isa/matrix/packed_mma.h"

namespace ptxi::isa {

std::optional<PackedMma> PackedMma::of(std::span<const MatrixOperand> operands, const MatrixProduct& product,
                                       const std::optional<Sparsity>& sparsity, unsigned selector) {
  const std::optional<numeric::PackedProduct> packed = product.packed();
  if (!packed || operands[0].layout.rows != numeric::kPackedRows)
    return std::nullopt;
  PackedMma mma;
  mma.product_ = *packed;
  mma.sparsity_ = sparsity;
  mma.selector_ = selector;
  for (const FragmentLayout& byLine : {operands[1].layout, operands[2].layout.transposed()}) {
    const unsigned perPiece = numeric::kCorePieceBytes * 8 / byLine.elementBits;
    const unsigned pieces = byLine.columns / perPiece;
    // Further registers hold copies.
    const unsigned cores = byLine.rows / numeric::kCoreLines * pieces;
    for (unsigned index = 0; index < cores; ++index) {
      const Cell corner = byLine.cellOf(0, index * 32 / byLine.elementBits);
      mma.sources_[mma.cores_ + corner.row / numeric::kCoreLines * pieces + corner.column / perPiece] =
          mma.firstOfC_ + index;
    }
    mma.coresOfA_ = mma.cores_;
    mma.cores_ += cores;
    mma.firstOfC_ += byLine.registers();
  }
  return mma;
}

bool PackedMma::run(const machine::Warp& warp, const machine::Party& party, const numeric::BlockScales& scales) const {
  const std::span<const machine::Slot> sources = party.op->sources();
  const std::span<const machine::Slot> results = party.op->destinations();
  std::array<void*, kMostFactorRegisters> factors;
  std::array<void*, kMostSourceRegisters> rows;
  std::array<void*, kMostSumRegisters> d;
  const bool usual =
      findDefinedRows(party.rows, sources.first(firstOfC_ + results.size()), rows.data()) && party.lanes == kAllLanes;
  for (unsigned i = 0; i < kMostFactorRegisters; ++i)
    factors[i] = rows[sources_[i]];
  const bool wereDefined = findDefinedRows(party.rows, results, d.data());
  // Products come in long rows, which push each other's operands out of the host's cache.
  const machine::OpDetail& next = *party.op->next()->detail;
  for (const std::span<const machine::Slot> slots : {std::span(next.sources), std::span(next.destinations)}) {
    __builtin_prefetch(slots.data());
    __builtin_prefetch(slots.data() + slots.size());
  }
  numeric::PackedCodes codes;
  if (!usual || (sparsity_ && !sparsity_->gatherValid(party, sources[firstOfC_ + results.size()], selector_, codes)) ||
      !numeric::sumPacked(warp.grid->arch->tensorCore, product_,
                          {factors.data(), &factors[coresOfA_], sparsity_ ? &codes : nullptr, scales},
                          numeric::SumsInRegisters{&rows[firstOfC_], d.data()}))
    return false;
  if (!wereDefined)
    markRowsDefined(party.rows, results);
  return true;
}

} // namespace ptxi::isa
