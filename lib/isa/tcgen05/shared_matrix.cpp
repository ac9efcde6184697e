#include "isa/tcgen05/shared_matrix.h"

#include "findings/rules/tensor_memory.h"
#include "isa/matrix/matrix_descriptor.h"
#include "isa/matrix/place_cache.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::isa {
namespace {

constexpr unsigned kWideAtom = 32;

/// tcgen05 has one more bit for the swizzle than wgmma, and one that makes the leading offset an address.
MatrixDescriptor decodeDescriptor(const LaneOperands& operands, std::uint64_t bits, const SharedMatrix::Shape& shape) {
  const auto refuse = [&](std::string_view problem) {
    refuseDescriptor(actorOf(operands), concat("the matrix descriptor ", hex(bits), ' ', problem));
  };
  MatrixDescriptor descriptor = MatrixDescriptor::decode(bits);
  const unsigned mode = bits >> 61;
  if (mode % 2 != 0 && mode != 1)
    refuse(concat("has the swizzling mode ", mode, ", which does not exist"));
  if (mode == 1) {
    descriptor.swizzle = 128;
    descriptor.atom = kWideAtom;
  }
  if (shape.transposed && (shape.elementBits == 32) != (mode == 1))
    refuse("must have the 128-byte swizzle with 32-byte atoms for a transposed matrix of .tf32, and for no other");
  if (mode == 1 && !shape.transposed)
    machine::giveUp(operands.warp, operands.op,
                    "a K-major matrix with 32-byte swizzle atoms is outside the subset: its layout is not documented");
  descriptor.continuesAtLeading = (bits >> 52 & 1) != 0;
  if (descriptor.continuesAtLeading && (mode != 2 || shape.transposed))
    refuse("has an absolute leading address, which needs a K-major matrix with the 128-byte swizzle");
  return descriptor;
}

} // namespace

SharedMatrix::SharedMatrix(const LaneOperands& operands, const machine::Block& owner, std::uint64_t descriptor,
                           const Shape& shape, const machine::AsyncTicket& ticket)
    : shape_(shape) {
  auto& cache = PlaceCache<Located>::of(*operands.warp.block);
  const auto key =
      cache.keyOf(descriptor, {shape.lines, shape.depth, shape.elementBits, shape.perPiece, shape.firstLine,
                               2 * (owner.rank * kWarpSize + operands.lane) + (shape.transposed ? 1 : 0)});
  located_ = cache.find(key);
  if (!located_) {
    located_ = std::make_shared<Located>(locate(operands, owner, descriptor));
    if (!llvm::is_contained(located_->pieces, machine::Place()))
      cache.add(key, located_);
  }
  if (operands.warp.observed)
    for (const auto& [footprint, access] : located_->ranges)
      operands.warp.grid->notify(&machine::Observer::onAsyncAccess, operands.warp, operands.op, access, footprint,
                                 ticket);
}

SharedMatrix::Located SharedMatrix::locate(const LaneOperands& operands, const machine::Block& owner,
                                           std::uint64_t descriptor) const {
  const Shape& shape = shape_;
  Located located;
  const MatrixDescriptor layout = decodeDescriptor(operands, descriptor, shape);
  const machine::Access access = {usedBytes(), machine::AccessKind::Load, ir::Space::SharedCluster};
  const unsigned lines =
      shape.transposed ? machine::alignUp(shape.lines + shape.firstLine % shape.perPiece, shape.perPiece) : shape.lines;
  machine::Region* last = nullptr;
  for (unsigned piece = 0; piece < lines * shape.depth / shape.perPiece; ++piece) {
    const auto [line, k] = positionOf(piece);
    const machine::Address address = owner.sharedBase() + (shape.transposed ? layout.acrossK(line / shape.perPiece, k)
                                                                            : layout.alongK(line, k / shape.perPiece));
    const std::uint64_t offset = last != nullptr ? address + machine::kSharedWindow - last->base : 0;
    if (last != nullptr && offset < last->size && last->size - offset >= access.size)
      located.pieces.push_back({last, offset});
    else
      last = located.pieces.emplace_back(operands.locate(address, access, 1)).region;
  }
  machine::Transfer sources;
  for (const machine::Place place : located.pieces)
    if (place)
      sources.copy(operands.lane, {}, place, access.size);
  sources.forEachRange(false, [&](machine::Place place, std::uint32_t size) {
    if (const auto footprint = operands.footprintOf(place, {size}))
      located.ranges.emplace_back(*footprint, machine::Access{size});
  });
  if (shape.firstLine == 0 && shape.elementBits >= 8 && usedBytes() == MatrixDescriptor::kPieceBytes)
    located.whole = FactorPieces::of(located.pieces, {shape.lines, shape.depth, shape.elementBits, shape.transposed});
  return located;
}

std::pair<unsigned, unsigned> SharedMatrix::positionOf(unsigned piece) const {
  if (shape_.transposed)
    return {(shape_.firstLine / shape_.perPiece + piece / shape_.depth) * shape_.perPiece, piece % shape_.depth};
  const unsigned perLine = shape_.depth / shape_.perPiece;
  return {shape_.firstLine + piece / perLine, piece % perLine * shape_.perPiece};
}

void SharedMatrix::read(const machine::Warp& warp, const machine::Op& op, Placement placement, Matrix& matrix) const {
  const unsigned bits = shape_.elementBits;
  for (unsigned piece = 0; piece < located_->pieces.size(); ++piece) {
    // There is room to read any element as a double word.
    std::array<std::uint8_t, MatrixDescriptor::kPieceBytes + sizeof(std::uint64_t)> bytes{};
    machine::Footprint footprint{};
    if (const machine::Place place = located_->pieces[piece]) {
      footprint.offsets[0] = place.offset;
      footprint.region = place.region;
      footprint.bytes = place.region->bytes;
      std::memcpy(bytes.data(), footprint.bytesOf(0), usedBytes());
      std::uint8_t* defined = place.region->defined;
      if (defined != nullptr &&
          std::count(defined + place.offset, defined + place.offset + usedBytes(), 0xff) != usedBytes())
        footprint.defined = defined;
    }
    const auto [firstLine, firstK] = positionOf(piece);
    for (unsigned element = 0; element < shape_.perPiece; ++element) {
      const unsigned line = firstLine + (shape_.transposed ? element : 0) - shape_.firstLine;
      if (line >= shape_.lines)
        continue;
      const unsigned index = placement.first + line * placement.lineStep +
                             (firstK + (shape_.transposed ? 0 : element)) * placement.depthStep;
      const unsigned bit = element * bits;
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[bit / 8], sizeof word);
      matrix.words()[index] = word >> bit % 8 & machine::lowBits(bits);
      if (footprint.defined == nullptr)
        continue;
      const machine::Undefined undefined =
          machine::undefinedAt(warp, op, footprint, 0, bit / 8, (bit % 8 + bits + 7) / 8);
      matrix.setUndefined(index, {undefined.bits >> bit % 8 & machine::lowBits(bits), undefined.origin});
    }
  }
}

void refuseDescriptor(const machine::Actor& actor, const std::string& problem) {
  machine::fault(actor.warp, {findings::kTensorMemoryRules["invalid-product-descriptor"], actor.op, actor.lanes},
                 [&](findings::Finding& finding) { finding.message = problem; });
}

} // namespace ptxi::isa
