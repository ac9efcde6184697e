#include "isa/tcgen05/product_in_flight.h"

#include "findings/rules/tensor_memory.h"
#include "isa/alu/float_mode.h"
#include "isa/matrix/narrow_elements.h"
#include "machine/report.h"
#include "numeric/soft_float.h"
#include "support/text.h"

#include <numeric>

namespace ptxi::isa {
namespace {

unsigned significantBits(ir::Type type) {
  return ir::isFloat(type) && type != ir::Type::TF32 ? formatOf(type).width() : ir::bitsOf(type);
}

void copyElements(const Matrix& from, std::size_t first, std::size_t count, Matrix& to, std::size_t index) {
  std::copy_n(from.words() + first, count, to.words() + index);
  for (std::size_t i = 0; i < count && !from.allDefined(); ++i)
    to.setUndefined(index + i, from.undefined(first + i));
}

} // namespace

TensorProductInFlight::Operands TensorProductInFlight::Operands::read(LaneOperands& operands, const ProductForm& form) {
  Operands given;
  given.d = readTensorAddress(operands);
  if (form.aInTensorMemory)
    given.a = readTensorAddress(operands);
  else
    given.descriptorOfA = operands.value("as a matrix descriptor");
  given.descriptorOfB = operands.value("as a matrix descriptor");
  if (form.sparse)
    given.metadata = readTensorAddress(operands);

  const std::uint32_t bits = operands.value("as an instruction descriptor");
  given.product = ProductDescriptor::decode(form, bits);
  std::string problem = given.product.problem(form);
  if (problem.empty() && given.product.shape.k == 96 && !includes(operands.warp.grid->arch->target, {103, 'a'}))
    problem = "has K = 96, which needs sm_103a";
  if (!problem.empty())
    refuseDescriptor(actorOf(operands), concat("the instruction descriptor ", hex(bits), ' ', problem));
  given.metadata.column += given.product.metadataColumn;

  if (form.isScaled()) {
    given.scalesOfA = readTensorAddress(operands);
    given.scalesOfB = readTensorAddress(operands);
  }
  for (TensorTile::LaneSet& lanes : std::span(given.disabled).first(form.masksLanes ? (form.pair ? 2 : 1) : 0))
    for (LaneMask& quarter : lanes)
      quarter = operands.value("as a mask of lanes");
  given.accumulates = operands.value("to say whether a product accumulates") != 0;
  if (form.hasLastOperand && form.weightStationary)
    given.zeroColumns = ZeroColumnMask(operands.value("as a mask of columns"));
  else if (form.hasLastOperand)
    given.accumulatorShift = operands.value("as the scale of an accumulator");
  return given;
}

TensorProductInFlight::TensorProductInFlight(LaneOperands& operands, const machine::AsyncTicket& ticket, bool quickly)
    : actor_(actorOf(operands)), form_(operands.op.data<ProductForm>()), given_(Operands::read(operands, form_)),
      layout_(form_, given_.product), quickly_(quickly) {
  const ProductDescriptor& product = given_.product;
  const auto blocks = blocksOfGroup(actor_, form_.pair);
  SharedMatrix::Shape shapeOfB = shapeInSharedMemory(product.b, product.shape.n / blocks.size(), product.shape.k);
  shapeOfB.firstLine = given_.zeroColumns.shift();
  for (machine::Block* block : blocks) {
    std::optional<SharedMatrix> a;
    if (!form_.aInTensorMemory)
      a.emplace(operands, *block, given_.descriptorOfA,
                shapeInSharedMemory(product.a, layout_.rows(), product.storedDepth()), ticket);
    shares_.push_back({block, std::move(a), SharedMatrix(operands, *block, given_.descriptorOfB, shapeOfB, ticket)});
    touchOperands(actor_, shares_.size() - 1);
  }
}

SharedMatrix::Shape TensorProductInFlight::shapeInSharedMemory(const ProductDescriptor::Factor& factor, unsigned lines,
                                                               unsigned depth) const {
  return {lines, depth, significantBits(factor.type), 128 / containerBits(), factor.transposed};
}

void TensorProductInFlight::touchOperands(const machine::Actor& actor, unsigned share) const {
  const unsigned rows = layout_.rowsOfQuarter();
  const auto touch = [&](TensorAddress at, unsigned columns, TensorUse use, const TensorTile::LaneSet& spared = {}) {
    if (at.lane != given_.d.lane || at.lane % rows != 0 || at.lane >= kWarpSize)
      faultAtLane(actor, at.lane, rows == kWarpSize ? "lane 0" : "lane 0 or 16, the same for all operands");
    TensorTile tile = {shares_[share].block, {}, at.column, columns};
    for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter)
      tile.lanes[quarter] = firstLanes(rows) << at.lane & ~spared[quarter];
    touchTile(actor, tile, use);
  };
  touch(given_.d, layout_.columnsOfQuarter(), TensorUse::CoreWrite, given_.disabled[share]);
  if (form_.aInTensorMemory)
    touch(given_.a, given_.product.storedDepth() * containerBits() / 32,
          form_.shiftsA ? TensorUse::CoreWrite : TensorUse::CoreRead);
  if (form_.sparse)
    touch(given_.metadata, layout_.metadataColumns(), TensorUse::CoreRead);
  if (!form_.isScaled())
    return;
  const auto lastByte = [&](const ProductDescriptor::Factor& factor) { return factor.scaleByte + scaleCount() - 1; };
  touch(given_.scalesOfA, layout_.scaleOfA(machine::kTensorQuarters - 1, 0, lastByte(given_.product.a)).cell.column + 1,
        TensorUse::CoreRead);
  touch(given_.scalesOfB, layout_.scaleOfB(layout_.columnsOfQuarter() - 1, lastByte(given_.product.b)).cell.column + 1,
        TensorUse::CoreRead);
}

MatrixProduct TensorProductInFlight::arithmeticOf(unsigned rows) const {
  const ProductDescriptor& product = given_.product;
  return {{rows, layout_.columnsOfQuarter(), product.storedDepth()},
          {product.a.type, product.b.type, product.sum, product.sum, product.scale, scaleCount()},
          product.saturates};
}

void TensorProductInFlight::deliver() {
  const std::optional<Packed> packed = quickly_ ? readPacked(arithmeticOf(numeric::kPackedRows)) : std::nullopt;
  const unsigned stripRows = packed ? numeric::kPackedRows : layout_.rowsOfQuarter();
  Workspace& matrices = Workspace::of(actor_.warp);
  Matrix b;
  for (unsigned share = 0; share < shares_.size(); ++share) {
    TensorMemory& memory = TensorMemory::of(*shares_[share].block);
    Matrix a;
    for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter)
      for (unsigned row = 0; row < layout_.rowsOfQuarter(); row += stripRows)
        if (const Batch strip = {memory, quarter, row, stripRows};
            !packed || !sumPacked(*packed, share, strip, matrices))
          sumMatrices(share, strip, a, b, matrices);
    if (form_.shiftsA)
      shiftLanes(memory, given_.a.column, actor_.op);
  }
}

void TensorProductInFlight::sumMatrices(unsigned share, const Batch& strip, Matrix& a, Matrix& b,
                                        Workspace& matrices) const {
  const ProductDescriptor& product = given_.product;
  const MatrixShape shape = product.shape;
  if (b.size() == 0) {
    b.reset(std::size_t{shape.k} * shape.n, significantBits(product.b.type));
    for (unsigned each = 0; each < shares_.size(); ++each)
      shares_[each].b.read(actor_.warp, actor_.op, {each * shape.n / 2, 1, shape.n}, b);
  }
  if (a.size() == 0) {
    a.reset(std::size_t{layout_.rows()} * product.storedDepth(), significantBits(product.a.type));
    if (const std::optional<SharedMatrix>& source = shares_[share].a)
      source->read(actor_.warp, actor_.op, {0, product.storedDepth(), 1}, a);
  }
  const unsigned batchRows = form_.sparse ? 1 : strip.rows;
  const MatrixProduct arithmetic = arithmeticOf(batchRows);
  for (unsigned row = 0; row < strip.rows; row += batchRows) {
    const Batch batch = {strip.memory, strip.quarter, strip.firstRow + row, batchRows};
    gatherA(batch, a, matrices.a);
    gatherB(batch, b, matrices.b);
    gatherScales(batch, matrices);
    gatherSums(batch, matrices.sum);
    arithmetic.accumulate(actor_.warp.grid->arch->tensorCore, matrices);
    scatterSums(batch, matrices.sum, given_.disabled[share][batch.quarter]);
  }
}

void TensorProductInFlight::readField(const Batch& batch, TensorAddress base, ProductLayout::Place place,
                                      Matrix& matrix, std::size_t index) const {
  const TensorAddress at = batch.cellOf(base, place.cell);
  matrix.words()[index] = batch.memory.value(at) >> place.bit & matrix.elementMask();
  if (const machine::Undefined undefined = batch.memory.undefined(at, actor_.op))
    matrix.setUndefined(index, {undefined.bits >> place.bit & matrix.elementMask(), undefined.origin});
}

void TensorProductInFlight::gatherA(const Batch& batch, const Matrix& inSharedMemory, Matrix& a) const {
  const unsigned depth = given_.product.storedDepth();
  a.reset(std::size_t{batch.rows} * depth, inSharedMemory.elementBits());
  if (form_.aInTensorMemory) {
    const unsigned inset = a.elementBits() == 4 && !form_.packsNibbles() ? kE2m1Inset : 0;
    for (unsigned index = 0; index < a.size(); ++index) {
      const unsigned bit = index % depth * containerBits() + inset;
      readField(batch, given_.a, {{batch.firstRow + index / depth, bit / 32}, bit % 32}, a, index);
    }
  } else {
    copyElements(inSharedMemory, std::size_t{layout_.firstRowOf(batch.quarter) + batch.firstRow} * depth, a.size(), a,
                 0);
  }
  if (given_.product.a.negated)
    a.flipSigns();
}

void TensorProductInFlight::gatherB(const Batch& batch, const Matrix& whole, Matrix& b) const {
  const std::size_t columns = layout_.columnsOfQuarter();
  const unsigned fold = layout_.foldOf(batch.quarter);
  const std::vector<unsigned> depths = depthsOf(batch);
  b.reset(depths.size() * columns, whole.elementBits());
  for (std::size_t k = 0; k < depths.size(); ++k)
    copyElements(whole, std::size_t{depths[k]} * given_.product.shape.n + fold * columns, columns, b, k * columns);
  for (unsigned column = 0; column < columns && form_.weightStationary; ++column)
    for (std::size_t k = 0; k < depths.size() && given_.zeroColumns.zeroes(fold, column); ++k) {
      b.set(k * columns + column, 0);
      b.setUndefined(k * columns + column, {});
    }
  if (given_.product.b.negated)
    b.flipSigns();
}

std::vector<unsigned> TensorProductInFlight::depthsOf(const Batch& batch) const {
  std::vector<unsigned> depths(given_.product.storedDepth());
  std::iota(depths.begin(), depths.end(), 0);
  if (!form_.sparse)
    return depths;
  // A group is four places, of which two are stored. A place is an element, half a .tf32, or two nibbles.
  const unsigned placeBits = std::clamp(containerBits(), 8U, 16U);
  Matrix metadata;
  for (unsigned k = 0; k < depths.size(); ++k) {
    const unsigned bit = k * containerBits();
    const unsigned group = bit / placeBits / 2;
    metadata.reset(1, 4);
    readField(batch, given_.metadata, layout_.metadataOf(batch.firstRow, group), metadata, 0);
    const unsigned code = metadata.get(0);
    if (const machine::Undefined undefined = metadata.undefined(0))
      machine::reportUse(actor_.warp, actor_.op, actor_.lanes, undefined.origin, "as sparsity metadata");
    else if (code % 4 == code / 4 || (containerBits() == 32 && code != 0b0100 && code != 0b1110))
      machine::report(actor_.warp, {findings::kTensorMemoryRules["invalid-tensor-sparsity"], actor_.op, actor_.lanes},
                      [&](findings::Finding& finding) {
                        finding.message =
                            concat("the metadata of row ", layout_.firstRowOf(batch.quarter) + batch.firstRow,
                                   " of A is ", hex(code), " in group ", group);
                      });
    const unsigned place = group * 4 + (bit / placeBits % 2 == 0 ? code % 4 : code / 4);
    depths[k] = (place * placeBits + bit % placeBits) / containerBits();
  }
  return depths;
}

void TensorProductInFlight::gatherScales(const Batch& batch, Workspace& matrices) const {
  const unsigned count = scaleCount();
  matrices.scalesOfA.reset(std::size_t{batch.rows} * count, 8);
  for (unsigned index = 0; index < matrices.scalesOfA.size(); ++index)
    readField(
        batch, given_.scalesOfA,
        layout_.scaleOfA(batch.quarter, batch.firstRow + index / count, given_.product.a.scaleByte + index % count),
        matrices.scalesOfA, index);
  matrices.scalesOfB.reset(std::size_t{layout_.columnsOfQuarter()} * count, 8);
  for (unsigned index = 0; index < matrices.scalesOfB.size(); ++index)
    readField(batch, given_.scalesOfB, layout_.scaleOfB(index / count, given_.product.b.scaleByte + index % count),
              matrices.scalesOfB, index);
}

void TensorProductInFlight::gatherSums(const Batch& batch, Matrix& sums) const {
  const unsigned columns = layout_.columnsOfQuarter();
  sums.reset(std::size_t{batch.rows} * columns, ir::bitsOf(given_.product.sum));
  if (!given_.accumulates)
    return sums.zero();
  for (unsigned row = 0; row < batch.rows; ++row)
    for (unsigned column = 0; column < columns; ++column)
      readField(batch, given_.d, {{batch.firstRow + row, column}, 0}, sums, row * columns + column);
  if (given_.accumulatorShift == 0)
    return;
  const numeric::Format format = formatOf(given_.product.sum);
  const numeric::Bits factor = numeric::pack(format, {false, -static_cast<int>(given_.accumulatorShift), 1});
  for (std::uint32_t& word : std::span(sums.words(), sums.size()))
    word = numeric::multiply(format, word, factor, numeric::Rounding::Zero);
}

void TensorProductInFlight::scatterSums(const Batch& batch, const Matrix& sums, LaneMask disabled) const {
  const unsigned columns = layout_.columnsOfQuarter();
  for (unsigned row = 0; row < batch.rows; ++row) {
    const unsigned lane = given_.d.lane + batch.firstRow + row;
    for (unsigned column = 0; column < columns && !hasLane(disabled, lane); ++column)
      batch.memory.write({batch.quarter * kWarpSize + lane, given_.d.column + column},
                         sums.words()[row * columns + column], sums.undefined(row * columns + column));
  }
}

} // namespace ptxi::isa
