#pragma once

#include "isa/matrix/fragment.h"
#include "machine/memory/access.h"
#include "machine/sync/collective.h"
#include "machine/warp/definedness.h"

// A matrix instruction gathers whole matrices from registers and memory, works on them, and scatters its result.
namespace ptxi::isa {

/// A dense matrix. Each element is in the low bits of a word; one of 64 bits takes two.
class Matrix {
public:
  /// Makes room for `count` elements, which are defined and have any value.
  void reset(std::size_t count, unsigned elementBits);

  void zero() { std::fill(words_.begin(), words_.end(), 0); }
  /// For floats of at most 32 bits.
  void flipSigns() {
    for (std::uint32_t& word : std::span(words(), size()))
      word ^= 1U << (elementBits_ - 1);
  }

  std::size_t size() const { return count_; }
  unsigned elementBits() const { return elementBits_; }
  std::uint32_t* words() { return words_.data(); }
  const std::uint32_t* words() const { return words_.data(); }

  std::uint64_t get(std::size_t index) const {
    return elementBits_ == 64 ? words_[2 * index] | std::uint64_t{words_[2 * index + 1]} << 32 : words_[index];
  }
  void set(std::size_t index, std::uint64_t value) {
    if (elementBits_ == 64)
      words_[2 * index + 1] = value >> 32;
    words_[elementBits_ == 64 ? 2 * index : index] = value;
  }

  bool allDefined() const { return undefined_.empty(); }
  machine::Undefined undefined(std::size_t index) const {
    return allDefined() ? machine::Undefined{} : undefined_[index];
  }
  void setUndefined(std::size_t index, const machine::Undefined& undefined);

  /// For elements that change their type in place, as a sum that replaces its C may.
  void changeElementBits(unsigned elementBits) { elementBits_ = elementBits; }
  std::uint64_t elementMask() const { return machine::lowBits(elementBits_); }

private:
  std::size_t count_ = 0;
  unsigned elementBits_ = 32;
  std::vector<std::uint32_t> words_;
  std::vector<machine::Undefined> undefined_;
};

/// The matrices of the instruction in hand, kept so that none has to allocate.
struct Workspace {
  Matrix a;
  Matrix b;
  Matrix sum;
  /// The scale factors of each row of A and each column of B, if the product has any.
  Matrix scalesOfA;
  Matrix scalesOfB;

  static Workspace& of(machine::Warp& warp) { return warp.block->cluster->attachments.get<Workspace>(); }
};

/// One warp's part of a fragment, laid over a dense matrix.
class Fragment {
public:
  Fragment() = default;
  /// The matrix is row-major, unless `byColumn`.
  explicit Fragment(const FragmentLayout& layout, bool byColumn = false);

  unsigned registers() const { return layout_.registers(); }
  /// The elements of the matrix.
  std::size_t size() const { return size_; }
  unsigned elementBits() const { return layout_.elementBits; }

  /// Where the registers lie in the matrix, with its elements packed, if each of them is a core matrix.
  struct Cores {
    static constexpr std::size_t kMost = 8;

    /// The byte at which each piece of each register begins.
    std::vector<std::uint32_t> offsets;
    bool transposed = false;
  };
  std::optional<Cores> asCores(unsigned lineElements) const;

  /// `slots` begin with the fragment's registers. Of an element's copies, the first counts.
  void gather(const machine::Party& party, std::span<const machine::Slot> slots, Matrix& matrix) const;
  void scatter(const machine::Party& party, std::span<const machine::Slot> slots, const Matrix& matrix) const;

private:
  void gatherUndefined(const machine::Party& party, std::span<const machine::Slot> slots, Matrix& matrix) const;
  void scatterUndefined(const machine::Party& party, std::span<const machine::Slot> slots, const Matrix& matrix) const;

  FragmentLayout layout_;
  std::size_t size_ = 0;
  unsigned perRegister_ = 1;
  /// An element's index in the matrix is the sum of one from each.
  std::array<std::uint32_t, kWarpSize> laneIndices_{};
  std::vector<std::uint32_t> elementIndices_;
};

/// Pieces of a matrix in memory, one for each of `lanes`, of Access::size bytes each, at most kMaxBytes.
struct Chunks {
  static constexpr unsigned kMaxBytes = 16;

  LaneMask lanes = 0;
  machine::LaneAddresses addresses{};
  /// Where in the matrix each chunk's first element belongs, and how far from there the next.
  std::array<std::uint32_t, kWarpSize> indices{};
  std::uint32_t step = 1;
};

/// Reads those of the chunks that are in a footprint, which has passed the checks.
void readChunksIn(const machine::Footprint& part, const machine::Warp& warp, const machine::Op& op,
                  const machine::Access& access, const Chunks& chunks, Matrix& matrix);

/// These check and announce as ld and st do.
void readChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access, const Chunks& chunks,
                Matrix& matrix);
void writeChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access, const Chunks& chunks,
                 const Matrix& matrix);

/// Shows observers a store of chunks, each of which takes the first `access.size` of `pitch` bytes in `contents`.
void announceChunks(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                    const machine::Footprint& footprint, const std::uint8_t* contents, std::size_t pitch);

/// Reports a matrix instruction that lacks some of a warp's 32 lanes.
void requireWholeWarp(machine::Warp& warp, const machine::Party& party);

/// The handler of an instruction that a whole warp executes together.
template <void (*Body)(machine::Warp&, const machine::Party&)>
const machine::Op* byWholeWarp(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  return machine::arriveAligned(warp, op, lanes, [](machine::Warp& arrived, std::span<const machine::Party> parties) {
    for (const machine::Party& party : parties) {
      if (party.lanes != kAllLanes)
        requireWholeWarp(arrived, party);
      Body(arrived, party);
    }
  });
}

} // namespace ptxi::isa
