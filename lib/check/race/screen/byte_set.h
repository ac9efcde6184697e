#pragma once

#include "check/race/history/paged_array.h"

namespace ptxi::check {

/// A set of the bytes of one region, a word of 64 at a time. If it is `contended`, all host threads see its changes,
/// and those of all such sets, in one order.
class ByteSet {
public:
  static constexpr unsigned kWordBytes = 64;

  explicit ByteSet(std::uint64_t bytes) : words_((bytes + kWordBytes - 1) / kWordBytes) {}

  /// Those of `bytes` that it has.
  std::uint64_t find(std::uint64_t word, std::uint64_t bytes) const {
    const std::atomic<std::uint64_t>* found = words_.find(word);
    return found != nullptr ? found->load() & bytes : 0;
  }

  /// Returns those that it had already.
  [[gnu::always_inline]] std::uint64_t add(std::uint64_t word, std::uint64_t bytes, bool contended,
                                           Expenses& expenses) {
    std::atomic<std::uint64_t>& place = words_.at(word, expenses);
    const std::uint64_t before = place.load();
    if (contended && (bytes & ~before) != 0)
      return place.fetch_or(bytes) & bytes;
    if (!contended)
      place.store(before | bytes, std::memory_order_relaxed);
    return before & bytes;
  }

private:
  PagedArray<std::atomic<std::uint64_t>, 256> words_;
};

} // namespace ptxi::check
