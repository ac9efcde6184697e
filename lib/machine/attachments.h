#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

namespace ptxi::machine {

/// State that other layers keep with a warp, block or cluster, found by its type. Those objects are reused from block
/// to block, and their attachments stay with them.
class Attachments {
public:
  /// Made on first use.
  template <class T>
  [[gnu::always_inline]] T& get() {
    const std::size_t index = indexOf<T>.load(std::memory_order_relaxed);
    return index < items_.size() && items_[index] ? *static_cast<T*>(items_[index].get()) : make<T>();
  }

private:
  template <class T>
  [[gnu::noinline]] T& make() {
    std::size_t index = 0;
    if (indexOf<T> == 0)
      indexOf<T>.compare_exchange_strong(index, ++typeCount);
    index = indexOf<T>;
    items_.resize(std::max(items_.size(), index + 1));
    if (!items_[index])
      items_[index] = std::make_shared<T>();
    return *static_cast<T*>(items_[index].get());
  }

  /// 0, at which there is never an item, until the type is first used.
  template <class T>
  static inline std::atomic<std::size_t> indexOf = 0;
  static inline std::atomic<std::size_t> typeCount = 0;
  std::vector<std::shared_ptr<void>> items_;
};

} // namespace ptxi::machine
