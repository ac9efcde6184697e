// The quick way to a tcgen05.mma, sixteen rows at a time.

#include "isa/matrix/sparsity.h"
#include "isa/tcgen05/product_in_flight.h"

namespace ptxi::isa {

using numeric::kPackedRows;

std::optional<TensorProductInFlight::Packed> TensorProductInFlight::readPacked(const MatrixProduct& arithmetic) const {
  std::optional<numeric::PackedProduct> product = arithmetic.packed();
  if (!product || given_.accumulatorShift != 0 || (form_.weightStationary && form_.hasLastOperand))
    return std::nullopt;
  product->negated = given_.product.a.negated != given_.product.b.negated;
  Packed packed = {*product};
  for (unsigned share = 0; share < shares_.size(); ++share) {
    const std::optional<SharedMatrix>& a = shares_[share].a;
    if (!shares_[share].b.read(packed.b[share]) || (a && !a->read(packed.a[share])))
      return std::nullopt;
    packed.coresOfB.append(packed.b[share].cores().begin(), packed.b[share].cores().end());
  }
  return packed;
}

bool TensorProductInFlight::readPackedCodes(const Batch& strip, numeric::PackedCodes& codes) const {
  constexpr unsigned kCodesInHalf = 4;
  const Sparsity sparsity(given_.product.shape, containerBits(), false);
  for (unsigned row = 0; row < kPackedRows; ++row)
    for (unsigned word = 0; word < layout_.metadataColumns(); ++word) {
      codes[word][row] = 0;
      for (const unsigned half : {0U, 1U}) {
        const ProductLayout::Place place = layout_.metadataOf(strip.firstRow + row, (2 * word + half) * kCodesInHalf);
        const TensorAddress at = strip.cellOf(given_.metadata, place.cell);
        if (!strip.memory.allDefined(at, 1, 1))
          return false;
        codes[word][row] |= (strip.memory.value(at) >> place.bit & 0xffff) << 16 * half;
      }
      if (!sparsity.areValid(codes[word][row]))
        return false;
    }
  return true;
}

bool TensorProductInFlight::sumPacked(const Packed& packed, unsigned share, const Batch& strip,
                                      Workspace& matrices) const {
  constexpr unsigned kPieces = 2; // Of a row of A.
  constexpr unsigned kCellsInPiece = numeric::kCorePieceBytes / sizeof(std::uint32_t);
  TensorMemory& memory = strip.memory;
  const unsigned columns = layout_.columnsOfQuarter();
  const TensorAddress d = strip.cellOf(given_.d, {strip.firstRow, 0});
  if ((given_.disabled[share][strip.quarter] >> d.lane % kWarpSize & firstLanes(kPackedRows)) != 0 ||
      (given_.accumulates && !memory.allDefined(d, kPackedRows, columns)))
    return false;

  numeric::PackedFactors factors;
  PackedFactor heldA;
  if (form_.aInTensorMemory) {
    const TensorAddress a = strip.cellOf(given_.a, {strip.firstRow, 0});
    if (!memory.allDefined(a, kPackedRows, kPieces * kCellsInPiece))
      return false;
    heldA.reset(kPackedRows, kPieces);
    for (unsigned row = 0; row < kPackedRows; ++row)
      for (unsigned piece = 0; piece < kPieces; ++piece)
        std::memcpy(heldA.byteOf(row, piece * numeric::kCorePieceBytes),
                    memory.cellsFrom({a.lane + row, a.column + piece * kCellsInPiece}), numeric::kCorePieceBytes);
    factors.a = heldA.cores().data();
  } else {
    const unsigned firstRow = layout_.firstRowOf(strip.quarter) + strip.firstRow;
    factors.a = &packed.a[share].cores()[firstRow / numeric::kCoreLines * kPieces];
  }
  const unsigned firstColumn = layout_.foldOf(strip.quarter) * columns;
  factors.b = &packed.coresOfB[firstColumn / numeric::kCoreLines * kPieces * (form_.sparse ? 2 : 1)];

  numeric::PackedCodes codes;
  factors.codes = form_.sparse ? &codes : nullptr;
  gatherScales(strip, matrices);
  factors.scales = {scaleCount(), true, matrices.scalesOfA.words(), matrices.scalesOfB.words()};
  if ((form_.sparse && !readPackedCodes(strip, codes)) || !matrices.scalesOfA.allDefined() ||
      !matrices.scalesOfB.allDefined() ||
      !numeric::sumPacked(actor_.warp.grid->arch->tensorCore, packed.product, factors,
                          numeric::SumsInRows{memory.cellsFrom(d), machine::kTensorColumns, given_.accumulates}))
    return false;
  if (!given_.accumulates)
    memory.define(d, kPackedRows, columns);
  return true;
}

} // namespace ptxi::isa
