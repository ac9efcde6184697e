#include "isa/matrix/matrix.h"

#include "findings/rules/collectives.h"
#include "machine/report.h"
#include "numeric/packed/core_matrix.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

using ChunkBytes = std::array<std::uint8_t, Chunks::kMaxBytes + sizeof(std::uint64_t)>;

using LaneIndices = std::array<std::uint32_t, kWarpSize>;

/// Moves the elements of one register, in all lanes, to their places in a matrix.
template <unsigned Bits>
void spreadRow(const std::uint32_t* __restrict row, const LaneIndices& lanes, const std::uint32_t* __restrict elements,
               std::uint32_t* __restrict words) {
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    std::uint32_t* own = words + lanes[lane];
    for (unsigned part = 0; part < 32 / Bits; ++part)
      own[elements[part]] = row[lane] >> part * Bits & machine::lowBits(Bits);
  }
}

template <unsigned Bits>
void packRow(const std::uint32_t* __restrict words, const LaneIndices& lanes, const std::uint32_t* __restrict elements,
             std::uint32_t* __restrict row) {
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t* own = words + lanes[lane];
    std::uint32_t packed = 0;
    for (unsigned part = 0; part < 32 / Bits; ++part)
      packed |= own[elements[part]] << part * Bits;
    row[lane] = packed;
  }
}

/// The bytes have room to spare, so that any element can be reached as a double word.
std::uint64_t elementOfChunk(const ChunkBytes& bytes, unsigned firstBit, const Matrix& matrix) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[firstBit / 8], sizeof word);
  return word >> firstBit % 8 & matrix.elementMask();
}

void addToChunk(ChunkBytes& bytes, unsigned firstBit, std::uint64_t element) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[firstBit / 8], sizeof word);
  word |= element << firstBit % 8;
  std::memcpy(&bytes[firstBit / 8], &word, sizeof word);
}

/// Calls `visit` with the first bit of each element of a lane's chunk, and its index in the matrix.
template <class Visit>
void forEachElement(const machine::Access& access, const Chunks& chunks, unsigned lane, const Matrix& matrix,
                    Visit visit) {
  const unsigned bits = matrix.elementBits();
  for (unsigned bit = 0, index = chunks.indices[lane]; bit < access.size * 8; bit += bits, index += chunks.step)
    visit(bit, index);
}

void readChunk(const std::uint8_t* from, const machine::Access& access, const Chunks& chunks, unsigned lane,
               Matrix& matrix) {
  // What ldmatrix and most of wgmma read.
  if (access.size == Chunks::kMaxBytes && matrix.elementBits() == 16) {
    std::array<std::uint16_t, Chunks::kMaxBytes / 2> halves;
    std::memcpy(halves.data(), from, sizeof halves);
    std::uint32_t* to = matrix.words() + chunks.indices[lane];
    for (std::size_t i = 0, step = chunks.step; i < halves.size(); ++i)
      to[i * step] = halves[i];
    return;
  }
  ChunkBytes bytes{};
  std::memcpy(bytes.data(), from, access.size);
  forEachElement(access, chunks, lane, matrix,
                 [&](unsigned bit, unsigned index) { matrix.set(index, elementOfChunk(bytes, bit, matrix)); });
}

void readChunkDefinedness(const machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                          const Chunks& chunks, const machine::Footprint& footprint, unsigned lane, Matrix& matrix) {
  const std::span defined(footprint.defined + footprint.offsets[lane], access.size);
  if (std::ranges::count(defined, 0xff) == access.size)
    return;
  forEachElement(access, chunks, lane, matrix, [&](unsigned bit, unsigned index) {
    machine::Undefined element =
        machine::undefinedAt(warp, op, footprint, lane, bit / 8, (matrix.elementBits() + 7) / 8);
    element.bits = element.bits >> bit % 8 & matrix.elementMask();
    matrix.setUndefined(index, element);
  });
}

/// Undefined bits pass into shared memory silently; a store to global memory uses them.
void writeChunkDefinedness(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                           const Chunks& chunks, const machine::Footprint& footprint, const Matrix& matrix) {
  const bool isUse = footprint.region->space == ir::Space::Global;
  LaneMask users = 0;
  machine::Origin origin;
  for (const unsigned lane : Lanes(footprint.lanes)) {
    ChunkBytes undefined{};
    if (!matrix.allDefined())
      forEachElement(access, chunks, lane, matrix, [&](unsigned bit, unsigned index) {
        const machine::Undefined element = matrix.undefined(index);
        if (element && isUse) {
          origin = users == 0 ? element.origin : origin;
          users |= laneBit(lane);
        } else if (element) {
          addToChunk(undefined, bit, element.bits);
          warp.block->storedOrigins[footprint.bytesOf(lane) + bit / 8] = element.origin;
        }
      });
    for (unsigned i = 0; footprint.defined != nullptr && i < access.size; ++i)
      footprint.defined[footprint.offsets[lane] + i] = ~undefined[i];
  }
  if (users != 0)
    machine::reportUse(warp, op, users, origin, "in a store to global memory");
}

} // namespace

void Matrix::reset(std::size_t count, unsigned elementBits) {
  count_ = count;
  elementBits_ = elementBits;
  words_.resize(std::max(words_.size(), elementBits == 64 ? 2 * count : count));
  undefined_.clear();
}

void Matrix::setUndefined(std::size_t index, const machine::Undefined& undefined) {
  if (!undefined && allDefined())
    return;
  undefined_.resize(count_);
  undefined_[index] = undefined;
}

Fragment::Fragment(const FragmentLayout& layout, bool byColumn)
    : layout_(layout), size_(layout.rows * layout.columns * kWarpSize / layout.threads),
      perRegister_(layout.registerBits() / layout.elementBits) {
  const auto indexOf = [&](Cell cell) {
    return byColumn ? cell.column * layout.rows + cell.row : cell.row * layout.columns + cell.column;
  };
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    laneIndices_[lane] = indexOf(layout.cellOf(lane, 0));
  for (unsigned element = 0; element < layout.elements; ++element)
    elementIndices_.push_back(indexOf(layout.cellOf(0, element)));
}

std::optional<Fragment::Cores> Fragment::asCores(unsigned lineElements) const {
  const unsigned bits = layout_.elementBits;
  if (bits > 32 || registers() > Cores::kMost)
    return std::nullopt;
  Cores cores = {.transposed = bits == 16 && laneIndices_[1] != perRegister_};
  for (unsigned element = 0; element < layout_.elements; ++element) {
    const unsigned corner = elementIndices_[element - element % perRegister_];
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned line = lane / 4;
      const unsigned along = lane % 4 * perRegister_ + element % perRegister_;
      if (elementIndices_[element] + laneIndices_[lane] !=
          corner + (cores.transposed ? along * lineElements + line : line * lineElements + along))
        return std::nullopt;
    }
    for (unsigned line = 0; line < numeric::kCoreLines && element % perRegister_ == 0; ++line)
      cores.offsets.push_back((corner + line * lineElements) * bits / 8);
  }
  return cores;
}

void Fragment::gather(const machine::Party& party, std::span<const machine::Slot> slots, Matrix& matrix) const {
  const unsigned bits = layout_.elementBits;
  matrix.reset(size_, bits);
  LaneMask undefined = 0;
  for (unsigned element = 0, index = 0; element < size_ / kWarpSize; ++index, element += perRegister_) {
    undefined |= machine::undefinedLanes(*party.rows.frame, slots[index]);
    const auto* row = party.rows.row<std::uint32_t>(slots[index]);
    std::uint32_t* words = matrix.words();
    const std::uint32_t* elements = &elementIndices_[element];
    switch (bits) {
    case 1: spreadRow<1>(row, laneIndices_, elements, words); break;
    case 4: spreadRow<4>(row, laneIndices_, elements, words); break;
    case 8: spreadRow<8>(row, laneIndices_, elements, words); break;
    case 16: spreadRow<16>(row, laneIndices_, elements, words); break;
    case 32: spreadRow<32>(row, laneIndices_, elements, words); break;
    default:
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        matrix.set(*elements + laneIndices_[lane], party.rows.read(slots[index], lane));
    }
  }
  if ((undefined & party.lanes) != 0)
    gatherUndefined(party, slots, matrix);
}

void Fragment::gatherUndefined(const machine::Party& party, std::span<const machine::Slot> slots,
                               Matrix& matrix) const {
  for (unsigned element = 0; element < size_ / kWarpSize; ++element) {
    const machine::Slot& slot = slots[layout_.registerOf(element)];
    for (const unsigned lane : Lanes(machine::undefinedLanes(*party.rows.frame, slot) & party.lanes)) {
      machine::Undefined part = machine::undefinedIn(*party.rows.frame, slot, lane, party.op);
      part.bits = part.bits >> layout_.shiftOf(element) & matrix.elementMask();
      matrix.setUndefined(elementIndices_[element] + laneIndices_[lane], part);
    }
  }
}

void Fragment::scatter(const machine::Party& party, std::span<const machine::Slot> slots, const Matrix& matrix) const {
  for (unsigned element = 0, index = 0; element < layout_.elements; ++index, element += perRegister_) {
    machine::markDefined(*party.rows.frame, slots[index], party.lanes);
    const std::uint32_t* elements = &elementIndices_[element];
    if (layout_.elementBits == 64) {
      for (const unsigned lane : Lanes(party.lanes))
        party.rows.write(slots[index], lane, matrix.get(*elements + laneIndices_[lane]));
      continue;
    }
    auto* row = party.rows.row<std::uint32_t>(slots[index]);
    std::array<std::uint32_t, kWarpSize> spare;
    std::uint32_t* to = party.lanes == kAllLanes ? row : spare.data();
    switch (layout_.elementBits) {
    case 1: packRow<1>(matrix.words(), laneIndices_, elements, to); break;
    case 4: packRow<4>(matrix.words(), laneIndices_, elements, to); break;
    case 8: packRow<8>(matrix.words(), laneIndices_, elements, to); break;
    case 16: packRow<16>(matrix.words(), laneIndices_, elements, to); break;
    default: packRow<32>(matrix.words(), laneIndices_, elements, to);
    }
    if (to != row)
      machine::blend(row, to, party.lanes);
  }
  if (!matrix.allDefined())
    scatterUndefined(party, slots, matrix);
}

void Fragment::scatterUndefined(const machine::Party& party, std::span<const machine::Slot> slots,
                                const Matrix& matrix) const {
  for (unsigned index = 0; index < registers(); ++index)
    for (const unsigned lane : Lanes(party.lanes)) {
      machine::Undefined whole;
      for (unsigned element = index * perRegister_; element < (index + 1) * perRegister_; ++element)
        if (const machine::Undefined part = matrix.undefined(elementIndices_[element] + laneIndices_[lane]))
          whole = {whole.bits | part.bits << layout_.shiftOf(element), whole ? whole.origin : part.origin};
      if (whole)
        machine::setUndefined(*party.rows.frame, slots[index], lane, whole);
    }
}

void readChunksIn(const machine::Footprint& part, const machine::Warp& warp, const machine::Op& op,
                  const machine::Access& access, const Chunks& chunks, Matrix& matrix) {
  for (const unsigned lane : Lanes(part.lanes)) {
    readChunk(part.bytesOf(lane), access, chunks, lane, matrix);
    if (part.defined != nullptr)
      readChunkDefinedness(warp, op, access, chunks, part, lane, matrix);
  }
}

void readChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access, const Chunks& chunks,
                Matrix& matrix) {
  const LaneMask missed =
      machine::forEachFootprint(warp, op, access, chunks.addresses, chunks.lanes, [&](const machine::Footprint& part) {
        readChunksIn(part, warp, op, access, chunks, matrix);
        machine::announce(warp, op, access, part);
      });
  for (const unsigned lane : Lanes(missed))
    forEachElement(access, chunks, lane, matrix, [&](unsigned /*bit*/, unsigned index) { matrix.set(index, 0); });
}

void announceChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                    const machine::Footprint& footprint, const std::uint8_t* contents, std::size_t pitch) {
  // Observers expect what is stored in rows.
  std::array<std::uint64_t, std::size_t{2} * kWarpSize> halves{};
  for (unsigned i = 0; i < halves.size(); ++i)
    std::memcpy(&halves[i], contents + i % kWarpSize * pitch + i / kWarpSize * sizeof halves[i], sizeof halves[i]);
  const machine::Slot low = {0, machine::Bank::Constant, machine::RowKind::DoubleWord};
  const std::array slots = {low, machine::highHalf(low)};
  machine::Rows rows;
  rows.banks.fill(reinterpret_cast<std::uint8_t*>(halves.data()));
  const machine::StoredValues values = {rows, std::span(slots).first((access.size + 7) / 8), std::min(access.size, 8U)};
  machine::announceStore(warp, op, access, footprint, values);
}

void writeChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access, const Chunks& chunks,
                 const Matrix& matrix) {
  std::array<ChunkBytes, kWarpSize> contents{};
  for (const unsigned lane : Lanes(chunks.lanes))
    forEachElement(access, chunks, lane, matrix,
                   [&](unsigned bit, unsigned index) { addToChunk(contents[lane], bit, matrix.get(index)); });
  machine::forEachFootprint(warp, op, access, chunks.addresses, chunks.lanes, [&](const machine::Footprint& part) {
    if (warp.observed)
      announceChunks(warp, op, access, part, reinterpret_cast<const std::uint8_t*>(&contents), sizeof(ChunkBytes));
    for (const unsigned lane : Lanes(part.lanes))
      std::memcpy(part.bytesOf(lane), contents[lane].data(), access.size);
    writeChunkDefinedness(warp, op, access, chunks, part, matrix);
    machine::noteWritten(warp, *part.region);
    machine::announce(warp, op, access, part);
  });
}

void requireWholeWarp(machine::Warp& warp, const machine::Party& party) {
  // Lanes that are alive and elsewhere, or that went on working, have been reported by the collective.
  const auto wasSkipped = [&](const machine::LaneGroup& group) {
    return group.wait.reason == machine::Wait::For::Collective && (group.wait.skipped & ~warp.live) != 0;
  };
  if (warp.live == kAllLanes || std::ranges::any_of(warp.groups, wasSkipped))
    return;
  machine::report(warp, {findings::kCollectiveRules["matrix-needs-whole-warp"], *party.op, party.lanes},
                  [&](findings::Finding& finding) {
                    finding.message =
                        concat(party.op->instruction().opcode(), " runs without ", describeLanes(~warp.live),
                               ", which ", warp.present == kAllLanes ? "exited" : "this partial warp lacks");
                    finding.notes.push_back(
                        machine::remark("a matrix is spread over all 32 lanes of a warp, so all must take part"));
                  });
}

} // namespace ptxi::isa
