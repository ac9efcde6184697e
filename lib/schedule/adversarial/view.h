#pragma once

#include <bitset>
#include <cstdint>

namespace ptxi::schedule {

/// A store may stay hidden from other warps until this many more have been made.
inline constexpr std::size_t kStoreWindow = 256;

/// A set of recent stores, which are numbered from 1. It forgets those that have left the window.
class View {
public:
  bool has(std::uint64_t store) const {
    return store <= newest_ && newest_ - store < kStoreWindow && bits_[newest_ - store];
  }
  /// Whether it has no store that is still in the window, whose newest store is `now`.
  bool isEmptyAt(std::uint64_t now) const { return (bits_ << (now - newest_)).none(); }

  void add(std::uint64_t store) {
    slideTo(store);
    if (newest_ - store < kStoreWindow)
      bits_.set(newest_ - store);
  }

  View& operator|=(const View& other) {
    slideTo(other.newest_);
    bits_ |= other.bits_ << (newest_ - other.newest_);
    return *this;
  }

private:
  void slideTo(std::uint64_t store) {
    if (store > newest_) {
      bits_ <<= store - newest_;
      newest_ = store;
    }
  }

  std::uint64_t newest_ = 0;
  std::bitset<kStoreWindow> bits_; ///< Bit i stands for store `newest_ - i`.
};

} // namespace ptxi::schedule
