#pragma once

#include "machine/block.h"

#include <llvm/ADT/DenseMap.h>

namespace ptxi::isa {

/// Where the matrices that descriptors have named lie in one block's shared memory. A loop names the same few again and
/// again, and a block's variables stay where they are when it is reused.
template <class Located>
class PlaceCache {
public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static PlaceCache& of(machine::Block& block) { return block.attachments.get<PlaceCache>(); }

  /// `shape` is all else that the place depends on: up to six numbers below 1024.
  static Key keyOf(std::uint64_t descriptor, std::initializer_list<unsigned> shape) {
    std::uint64_t numbers = 0;
    for (const unsigned number : shape)
      numbers = numbers << 10 | number;
    return {descriptor, numbers};
  }

  /// Null if it is not known.
  std::shared_ptr<const Located> find(Key key) const { return known_.lookup(key); }

  void add(Key key, std::shared_ptr<const Located> located) {
    constexpr unsigned kMostKnown = 512;
    if (known_.size() == kMostKnown)
      known_.clear();
    known_[key] = std::move(located);
  }

private:
  llvm::DenseMap<Key, std::shared_ptr<const Located>> known_;
};

} // namespace ptxi::isa
