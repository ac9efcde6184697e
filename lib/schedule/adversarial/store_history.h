#pragma once

#include "machine/block.h"
#include "machine/memory/footprint.h"
#include "schedule/adversarial/view.h"

#include <deque>

namespace ptxi::schedule {

/// Where a warp is, as far as scopes care.
struct Position {
  std::uint64_t cluster = 0;
  std::uint64_t block = 0;
  unsigned warp = 0;

  static Position of(const machine::Warp& warp) { return {warp.block->cluster->index, warp.block->index, warp.index}; }
  /// The narrowest scope that holds both.
  machine::Scope scopeWith(const Position& other) const {
    using enum machine::Scope;
    return block == other.block ? Block : (cluster == other.cluster ? Cluster : Device);
  }
  bool operator==(const Position&) const = default;
};

/// What a release pattern offers to the acquire patterns within its scope.
struct Release {
  Position from;
  machine::Scope scope;
  View view;
};

/// One store or atomic instruction of a warp, in one region.
struct Store {
  std::uint64_t number = 0;
  const machine::Op* op = nullptr;
  Position by;
  machine::Access access;
  machine::Footprint footprint;
  std::uint64_t begin = 0; ///< With `end`, the offsets in the region that bound it.
  std::uint64_t end = 0;
  /// The bytes that it replaced, lane after lane.
  std::vector<std::uint8_t> replaced;
  /// Every warp sees it.
  bool propagated = false;
  std::vector<Release> releases;
  /// The earlier stores to its bytes that race with it. Coherence does not order those before it.
  std::vector<std::uint64_t> rivals;

  /// Fills in all that does not depend on other stores, for an access that is about to happen.
  static Store describe(const machine::Warp& warp, const machine::Op& at, const machine::Access& how,
                        const machine::Footprint& where);
  /// Whether it is morally strong with an access of another warp, in the terms of the memory model.
  bool isMorallyStrongWith(const Position& other, const machine::Access& how) const;
  bool hasBytesOf(const machine::Footprint& other, std::uint32_t size) const;
  /// The lanes of another access, of `size` bytes each, that touch any of its bytes.
  LaneMask overlap(const machine::Footprint& other, std::uint32_t size) const;
  /// Puts what it replaced back into memory.
  void restore() const;
  /// Puts what it replaced into `bytes`, which stand for those at `offset` in the region.
  void undo(std::uint64_t offset, std::span<std::uint8_t> bytes) const;
};

/// The stores in the window, in an order that includes their coherence order.
class StoreHistory {
public:
  /// A store that shares bytes with some lanes of an access.
  struct Overlap {
    Store* store;
    LaneMask lanes;
  };

  std::uint64_t newest() const { return newest_; }
  /// Numbers the store, and puts it last or else right `before` another.
  Store& add(Store store, const Store* before = nullptr);
  /// Null once it has left the window.
  const Store* find(std::uint64_t number) const;

  /// Newest first. It stops once every lane has met a store that `view` has or that has propagated.
  std::vector<Overlap> overlaps(const machine::Footprint& footprint, std::uint32_t size, const View& view);
  /// Whether the access may overlap a store that `view` lacks, or one that has rivals.
  bool mayHide(const machine::Footprint& footprint, std::uint32_t size, const View& view) const;

  /// The stores to exactly the bytes of an access, newest first, down to the oldest that all the newer ones have as a
  /// rival. A load may read that one whatever it has seen.
  std::vector<Overlap> downToLastRival(const machine::Footprint& footprint, std::uint32_t size);

  /// Lets every warp see the stores to a region; with null, all stores.
  void propagate(const machine::Region* region);
  /// Drops what it knows of a region whose memory begins a new life.
  void forget(const machine::Region& region);

private:
  std::deque<Store> stores_;
  std::uint64_t newest_ = 0;
};

} // namespace ptxi::schedule
