#include "isa/matrix/sparsity.h"

#include "findings/rules/collectives.h"
#include "machine/report.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

constexpr unsigned kCodeBits = 4;
constexpr unsigned kCodesInLane = 32 / kCodeBits;
constexpr std::uint32_t kEachCode = 0x11111111;
constexpr unsigned kSparseRows = 16;
/// Four lanes share two rows that lie eight apart.
constexpr unsigned kLanesOfRowPair = 4;

} // namespace

Sparsity::Sparsity(MatrixShape shape, unsigned elementBits, bool ordered)
    : shape_(shape), elementBits_(elementBits), chunkElements_(elementBits == 32 ? 2 : (elementBits == 4 ? 8 : 4)),
      ordered_(ordered) {}

unsigned Sparsity::selectors() const { return kLanesOfRowPair * kCodesInLane / (2 * chunksInRow()); }

void Sparsity::gather(const machine::Party& party, const machine::Slot& metadata, unsigned selector,
                      Matrix& codes) const {
  const unsigned chunks = chunksInRow();
  const unsigned firstLane = selector * (kLanesOfRowPair / selectors());
  // For wide elements a lane has four codes of each row of the pair; for narrow ones it has eight of one row.
  const unsigned run = elementBits_ >= 16 ? kCodesInLane / 2 : kCodesInLane;
  codes.reset(kSparseRows * chunks, kCodeBits);
  for (unsigned row = 0; row < kSparseRows; ++row)
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      const unsigned place = (chunk / run * 2 + row / 8) * run + chunk % run;
      const unsigned lane = row % 8 * kLanesOfRowPair + firstLane + place / kCodesInLane;
      const unsigned shift = place % kCodesInLane * kCodeBits;
      codes.set(row * chunks + chunk, party.rows.read(metadata, lane) >> shift & codes.elementMask());
      if (hasLane(machine::undefinedLanes(*party.rows.frame, metadata), lane)) {
        const auto [bits, origin] = machine::undefinedIn(*party.rows.frame, metadata, lane, party.op);
        codes.setUndefined(row * chunks + chunk, {bits >> shift & codes.elementMask(), origin});
      }
    }
}

bool Sparsity::gatherValid(const machine::Party& party, const machine::Slot& metadata, unsigned selector,
                           numeric::PackedCodes& codes) const {
  const unsigned lanes = 2 * chunksInRow() / kCodesInLane;
  const unsigned firstLane = selector * lanes;
  const std::uint32_t* words = party.rows.row<std::uint32_t>(metadata) + firstLane;
  bool valid = (machine::undefinedLanes(*party.rows.frame, metadata) & firstLanes(lanes) * kEachCode << firstLane) == 0;
  for (unsigned row = 0; row < kSparseRows; ++row) {
    const std::uint32_t* own = words + row % 8 * kLanesOfRowPair;
    // A row with fewer codes than there is room for repeats them.
    if (elementBits_ >= 16)
      codes[0][row] = codes[1][row] = (own[0] >> row / 8 * 16 & 0xffff) | own[lanes - 1] >> row / 8 * 16 << 16;
    else
      std::tie(codes[0][row], codes[1][row]) = std::pair(own[row / 8], own[lanes - 2 + row / 8]);
    valid &= areValid(codes[0][row]) && areValid(codes[1][row]);
  }
  return valid;
}

void Sparsity::unpack(const numeric::PackedCodes& packed, Matrix& codes) const {
  codes.reset(kSparseRows * chunksInRow(), kCodeBits);
  for (unsigned row = 0, index = 0; row < kSparseRows; ++row)
    for (unsigned chunk = 0; chunk < chunksInRow(); ++chunk)
      codes.set(index++, packed[chunk / kCodesInLane][row] >> chunk % kCodesInLane * kCodeBits & codes.elementMask());
}

bool Sparsity::areValid(std::uint32_t codes) const {
  const std::uint32_t first = codes & 3 * kEachCode;
  const std::uint32_t second = codes >> 2 & 3 * kEachCode;
  if (elementBits_ == 32)
    return (first & kEachCode) == 0 && second == first + kEachCode;
  // Adding three carries into the third bit of a code exactly if the rest is above zero.
  const std::uint32_t carried = ordered_ ? 3 * kEachCode + second - first : 3 * kEachCode + (first ^ second);
  return (carried & 4 * kEachCode) == 4 * kEachCode;
}

void Sparsity::check(machine::Warp& warp, const machine::Party& party, const Matrix& codes, const Matrix& a) const {
  const unsigned stored = chunkElements_ / 2;
  for (unsigned index = 0; index < codes.size(); ++index) {
    const auto code = static_cast<unsigned>(codes.get(index));
    const std::span<const std::uint32_t> elements(a.words() + index * stored, stored);
    if (areValid(code * kEachCode) || codes.undefined(index) || std::ranges::count(elements, 0U) == stored)
      continue;
    const machine::Incident incident = {findings::kCollectiveRules["invalid-sparsity-metadata"], *party.op,
                                        party.lanes};
    return machine::report(warp, incident, [&](findings::Finding& finding) {
      const unsigned column = index % chunksInRow() * chunkElements_;
      finding.message = concat("the metadata of row ", index / chunksInRow(), ", columns ", column, '-',
                               column + chunkElements_ - 1, " of the warp's A is ", hex(code));
      finding.notes = {machine::remark(elementBits_ == 32 ? "for .tf32 it must be 0x4 or 0xe"
                                       : ordered_         ? "it must be 0x4, 0x8, 0x9, 0xc, 0xd or 0xe"
                                                          : "its two 2-bit indices must differ")};
    });
  }
}

unsigned Sparsity::columnOf(unsigned code, unsigned stored) const {
  if (elementBits_ == 32)
    return (code & 3) / 2;
  const unsigned perPart = chunkElements_ / 4;
  return (code >> stored / perPart * 2 & 3) * perPart + stored % perPart;
}

void Sparsity::select(const Matrix& codes, Workspace& matrices) const {
  thread_local Matrix whole;
  std::swap(whole, matrices.b);
  const std::size_t n = shape_.n;
  const unsigned stored = chunkElements_ / 2;
  matrices.b.reset(matrices.a.size() * n, whole.elementBits());
  for (unsigned element = 0; element < matrices.a.size(); ++element) {
    const unsigned chunk = element / stored;
    const std::size_t row = chunk % chunksInRow() * chunkElements_ + columnOf(codes.get(chunk), element % stored);
    std::copy_n(whole.words() + row * n, n, matrices.b.words() + element * n);
    for (std::size_t column = 0; column < n && !whole.allDefined(); ++column)
      matrices.b.setUndefined(element * n + column, whole.undefined(row * n + column));
    if (const machine::Undefined code = codes.undefined(chunk))
      matrices.a.setUndefined(element, {matrices.a.elementMask(), code.origin});
  }
}

Sparsity sparsityOf(const ir::Instruction& instruction, unsigned elementBits) {
  const MatrixShape shape = shapeOf(instruction);
  return {{kSparseRows, shape.n, shape.k}, elementBits, instruction.has("sp::ordered_metadata")};
}

unsigned sparsitySelectorOf(const ir::Instruction& instruction) {
  return std::next(instruction.operandIn(ir::Role::SparsityMetadata))->value;
}

std::string checkSparsitySelector(const ir::Instruction& instruction, unsigned elementBits) {
  const unsigned count = sparsityOf(instruction, elementBits).selectors();
  if (sparsitySelectorOf(instruction) < count)
    return {};
  return concat("the sparsity selector of this shape must be ", count == 1 ? "0" : concat("from 0 to ", count - 1));
}

} // namespace ptxi::isa
