#pragma once

#include "machine/memory/access.h"

#include <functional>

namespace ptxi::machine {

/// A byte of global or shared memory that has passed the checks for bounds and alignment.
struct Place {
  Region* region = nullptr;
  std::uint64_t offset = 0;

  static Place of(const Footprint& footprint, unsigned lane) {
    return {footprint.region, footprint.offsetInRegion(lane)};
  }

  explicit operator bool() const { return region != nullptr; }
  Place operator+(std::uint64_t bytes) const { return {region, offset + bytes}; }
  bool operator==(const Place&) const = default;
};

/// The bytes that an asynchronous operation is going to move.
class Transfer {
public:
  /// Gives an element of the destination from its old value and the source's.
  using Combine = std::function<std::uint64_t(std::uint64_t old, std::uint64_t value)>;

  /// It is defined elsewhere, so that nobody clears the room for `copyLanes`.
  Transfer();

  void clear();

  void copy(unsigned lane, Place to, Place from, std::uint32_t size);
  /// Copies whole spans of a swizzle, within which each 16 bytes go to their own offset XOR `flip`.
  void copySwizzled(unsigned lane, Place to, Place from, std::uint32_t size, std::uint8_t flip);
  /// A copy from global to shared memory for each lane of `to`. The lanes that `from` lacks get zeros, as all do if it
  /// is null. It must be all that the transfer does, and only `deliver` sees it.
  void copyLanes(const Footprint& to, const Footprint* from, std::uint32_t size);
  /// Repeats `pattern`, whatever the combination.
  void fill(unsigned lane, Place to, std::uint32_t size, std::uint16_t pattern = 0);
  /// Takes a value that is already known, with its undefined bits.
  void put(unsigned lane, Place to, std::uint32_t size, std::uint64_t value, std::uint64_t undefined);
  /// Without one of these, the source replaces the destination as it is. A conversion ignores the old value.
  void reduceWith(unsigned elementBytes, Combine combine);
  void convertWith(unsigned elementBytes, Combine combine);
  bool reduces() const { return reduces_; }

  /// Calls `visit` with the sources, or the destinations, in as few ranges as there can be.
  void forEachRange(bool destinations, llvm::function_ref<void(Place, std::uint32_t size)> visit) const;
  /// The first block whose shared memory it has yet to touch, and for which `wanted` holds; or null.
  const Block* findBlock(llvm::function_ref<bool(const Block&)> wanted) const;

  /// Reads the sources now, after which they may change.
  void fetch(Warp& warp, const Op& op);
  /// Writes the destinations of `lanes`.
  void deliver(Warp& warp, const Op& op, LaneMask lanes);

private:
  struct Piece {
    enum class Source : std::uint8_t { Memory, Held, Pattern };

    Place to;
    Place from;
    std::uint32_t size = 0;
    std::uint32_t heldAt = 0;
    std::uint16_t pattern = 0;
    std::uint8_t lane = 0;
    Source source = Source::Memory;
    std::uint8_t flip = 0;
  };

  /// The pieces of `copyLanes`, which are many and small.
  struct LaneCopies {
    Place to;
    Place from;
    std::uint32_t size;
    LaneMask lanes;
    LaneMask copied;
    std::array<std::uint32_t, kWarpSize> toOffsets;
    std::array<std::uint32_t, kWarpSize> fromOffsets;
  };

  /// What a piece brings. Its definedness is null if all is defined.
  struct Contents {
    const std::uint8_t* bytes = nullptr;
    const std::uint8_t* defined = nullptr;
  };

  Contents contentsOf(const Warp& warp, const Piece& piece) const;
  void hold(Piece& piece, Contents contents);
  /// Delivers the common piece: a plain copy of defined bytes in multiples of 16. Returns false if it is not that.
  bool deliverPlainly(Warp& warp, const Piece& piece) const;
  void deliverLanes(Warp& warp, const Op& op, LaneMask lanes) const;
  void deliverPiece(Warp& warp, const Op& op, const Piece& piece) const;
  void deliverBytes(const Piece& piece, const std::uint8_t* bytes) const;
  void deliverDefinedness(Warp& warp, const Op& op, const Piece& piece, const std::uint8_t* defined) const;

  std::vector<Piece> pieces_;
  std::optional<LaneCopies> laneCopies_;
  std::vector<std::uint8_t> held_;
  std::vector<std::uint8_t> heldDefined_;
  unsigned elementBytes_ = 0;
  Combine combine_;
  bool reduces_ = false;
};

} // namespace ptxi::machine
