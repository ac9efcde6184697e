#include "isa/matrix/group_product.h"

#include "isa/matrix/place_cache.h"

namespace ptxi::isa {
namespace {

constexpr machine::Access kPieceAccess = {MatrixDescriptor::kPieceBytes, machine::AccessKind::Load, ir::Space::Shared};

/// The pieces of a factor that are in bounds.
struct LocatedFactor {
  struct Part {
    machine::Footprint footprint;
    Chunks chunks;
  };

  std::vector<Part> parts;
  std::optional<FactorPieces> whole;
};

/// Where the piece numbered `index` lies in memory and in the matrix.
void placePiece(const GroupProduct& plan, const GroupProduct::Factor& factor, const MatrixDescriptor& descriptor,
                unsigned firstLine, unsigned index, Chunks& chunks) {
  const unsigned perPiece = plan.elementsInPiece();
  const unsigned piecesInLine = factor.depth / perPiece;
  const unsigned line = factor.transposed ? index / factor.depth * perPiece : index / piecesInLine;
  const unsigned k = factor.transposed ? index % factor.depth : index % piecesInLine * perPiece;
  const unsigned lineStep = factor.isB ? 1 : factor.depth;
  const unsigned depthStep = factor.isB ? factor.lines : 1;
  const unsigned lane = index % kWarpSize;
  chunks.lanes |= laneBit(lane);
  chunks.addresses[lane] = factor.transposed ? descriptor.acrossK((firstLine + line) / perPiece, k)
                                             : descriptor.alongK(firstLine + line, index % piecesInLine);
  chunks.indices[lane] = line * lineStep + k * depthStep;
  chunks.step = factor.transposed ? lineStep : depthStep;
}

class ProductInFlight final : public machine::Computation {
public:
  ProductInFlight(machine::Warp& warp, const machine::Party& party, const machine::AsyncTicket& ticket, bool quickly)
      : warp_(warp), party_(party), plan_(party.op->data<GroupProduct>()),
        packs_(quickly && plan_.packed && party.lanes == kAllLanes) {
    std::span<const machine::Slot> sources = party.op->sources().subspan(plan_.sum.registers());
    if (plan_.heldA)
      holdA(sources.first(plan_.heldA->registers()));
    else
      unreadA_ = locate(plan_.a, sources[0], ticket);
    sources = sources.subspan(plan_.heldA ? plan_.heldA->registers() : 1);
    unreadB_ = locate(plan_.b, sources[0], ticket);
    if (plan_.sparsity && !(packs_ && plan_.sparsity->gatherValid(party, sources[1], plan_.selector, packedCodes_))) {
      packs_ = false;
      plan_.sparsity->gather(party, sources[1], plan_.selector, codes_);
    }

    const machine::Slot& scale = sources[plan_.sparsity ? 3 : 1];
    machine::requireDefined(warp, party, scale, "as the scale of an accumulator");
    accumulates_ = party.rows.read(scale, lowestLane(party.lanes)) != 0;
    // Reading a sum too early is one mistake, even if nothing was in its register before.
    if (!accumulates_)
      for (const machine::Slot& slot : party.op->destinations())
        machine::markDefined(*party.rows.frame, slot, party.lanes);
  }

  void fetch() override {
    if (unreadA_)
      read(plan_.a, *std::exchange(unreadA_, nullptr), packedA_, matrices_.a);
    if (unreadB_)
      read(plan_.b, *std::exchange(unreadB_, nullptr), packedB_, matrices_.b);
  }

  void deliver() override {
    fetch();
    if (!packs_ || packedA_.empty() || packedB_.empty() || !sumPacked()) {
      unpack();
      sumMatrices();
    }
    warp_.grid->notifyOfStep(&machine::Observer::onResume, warp_, party_);
  }

private:
  void holdA(std::span<const machine::Slot> slots) {
    std::array<void*, 4> rows;
    if (!packs_ || !findDefinedRows(party_.rows, slots, rows.data()))
      return plan_.heldA->gather(party_, slots, matrices_.a);
    // The registers go down the rows first, and the core matrices along them.
    packedA_.reset(GroupProduct::kRowsOfWarp, 2);
    for (unsigned i = 0; i < rows.size(); ++i)
      std::memcpy(packedA_.cores()[i % 2 * 2 + i / 2], rows[i], numeric::kCoreBytes);
  }

  void announce(const machine::Footprint& footprint, const machine::AsyncTicket& ticket) {
    warp_.grid->notify(&machine::Observer::onAsyncAccess, warp_, *party_.op, kPieceAccess, footprint, ticket);
  }

  std::shared_ptr<const LocatedFactor> locate(const GroupProduct::Factor& factor, const machine::Slot& slot,
                                              const machine::AsyncTicket& ticket) {
    machine::requireDefined(warp_, party_, slot, "as a matrix descriptor");
    const std::uint64_t bits = party_.rows.read(slot, lowestLane(party_.lanes));
    const unsigned firstLine = factor.isB ? 0 : warp_.index % GroupProduct::kWarps * GroupProduct::kRowsOfWarp;
    auto& cache = PlaceCache<LocatedFactor>::of(*warp_.block);
    const auto key = cache.keyOf(bits, {firstLine, factor.lines, factor.depth, plan_.factorBits, factor.isB ? 1U : 0U,
                                        factor.transposed ? 1U : 0U});
    if (std::shared_ptr<const LocatedFactor> known = cache.find(key)) {
      for (const LocatedFactor::Part& part : known->parts)
        announce(part.footprint, ticket);
      return known;
    }

    const auto descriptor = MatrixDescriptor::decode(bits);
    const auto located = std::make_shared<LocatedFactor>();
    std::vector<machine::Place> pieces(factor.lines * factor.depth / plan_.elementsInPiece());
    for (unsigned first = 0; first < pieces.size(); first += kWarpSize) {
      Chunks chunks;
      for (unsigned index = first; index < std::min<std::size_t>(pieces.size(), first + kWarpSize); ++index)
        placePiece(plan_, factor, descriptor, firstLine, index, chunks);
      const auto note = [&](const machine::Footprint& footprint) {
        located->parts.push_back({footprint, chunks});
        for (const unsigned lane : Lanes(footprint.lanes))
          pieces[first + lane] = machine::Place::of(footprint, lane);
        announce(footprint, ticket);
      };
      machine::forEachFootprint(warp_, *party_.op, kPieceAccess, chunks.addresses, chunks.lanes, note);
    }
    located->whole = FactorPieces::of(pieces, {factor.lines, factor.depth, plan_.factorBits, factor.transposed});
    if (located->whole)
      cache.add(key, located);
    return located;
  }

  void read(const GroupProduct::Factor& factor, const LocatedFactor& located, PackedFactor& packed, Matrix& matrix) {
    if (packs_ && located.whole && located.whole->read(packed))
      return;
    matrix.reset(factor.lines * factor.depth, plan_.factorBits);
    for (const LocatedFactor::Part& part : located.parts)
      readChunksIn(part.footprint, warp_, *party_.op, kPieceAccess, part.chunks, matrix);
  }

  bool sumPacked() {
    // The accumulator is both the first sources and the destinations.
    const std::span<const machine::Slot> slots = party_.op->destinations();
    std::array<void*, numeric::kMostPackedColumns / 2> c;
    std::array<void*, numeric::kMostPackedColumns / 2> d;
    if (accumulates_ && !findDefinedRows(party_.rows, party_.op->sources().first(slots.size()), c.data()))
      return false;
    const bool wereDefined = findDefinedRows(party_.rows, slots, d.data());
    if (!numeric::sumPacked(
            warp_.grid->arch->tensorCore, *plan_.packed,
            {packedA_.cores().data(), packedB_.cores().data(), plan_.sparsity ? &packedCodes_ : nullptr},
            numeric::SumsInRegisters{accumulates_ ? c.data() : nullptr, d.data()}))
      return false;
    if (!wereDefined)
      markRowsDefined(party_.rows, slots);
    return true;
  }

  void unpack() {
    if (!packedA_.empty())
      packedA_.unpack(plan_.factorBits, false, matrices_.a);
    if (!packedB_.empty())
      packedB_.unpack(plan_.factorBits, true, matrices_.b);
    if (plan_.sparsity && packs_)
      plan_.sparsity->unpack(packedCodes_, codes_);
  }

  void sumMatrices() {
    if (plan_.sparsity) {
      plan_.sparsity->check(warp_, party_, codes_, matrices_.a);
      plan_.sparsity->select(codes_, matrices_);
    }
    if (plan_.a.negated)
      matrices_.a.flipSigns();
    if (plan_.b.negated)
      matrices_.b.flipSigns();
    if (accumulates_)
      plan_.sum.gather(party_, party_.op->sources(), matrices_.sum);
    else
      matrices_.sum.reset(plan_.sum.size(), plan_.sum.elementBits());
    plan_.product.accumulate(warp_.grid->arch->tensorCore, matrices_);
    plan_.sum.scatter(party_, party_.op->destinations(), matrices_.sum);
  }

  machine::Warp& warp_;
  machine::Party party_;
  const GroupProduct& plan_;
  bool packs_;
  bool accumulates_ = false;
  std::shared_ptr<const LocatedFactor> unreadA_;
  std::shared_ptr<const LocatedFactor> unreadB_;
  /// An operand that has been read is either here or in the matrices.
  PackedFactor packedA_;
  PackedFactor packedB_;
  numeric::PackedCodes packedCodes_;
  Workspace matrices_; ///< Its own, so they start as zeros.
  Matrix codes_;
};

} // namespace

std::unique_ptr<machine::Computation> startGroupProduct(machine::Warp& warp, const machine::Party& party,
                                                        const machine::AsyncTicket& ticket, bool quickly) {
  return std::make_unique<ProductInFlight>(warp, party, ticket, quickly);
}

} // namespace ptxi::isa
