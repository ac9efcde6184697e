#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

namespace ptxi::schedule {

/// Two host threads that write what lies closer than this slow each other down.
inline constexpr std::size_t kCacheLineBytes = 64;

/// Lets numbered batches do something one after the other, from 0 up. One that has no use for its turn can pass before
/// the turn has come.
class Turns {
public:
  /// No batch may pass before the one that is `window` below it has had its turn.
  explicit Turns(std::size_t window) : passed_(window) {}

  bool isAt(std::uint64_t batch) const { return next_.load(std::memory_order_acquire) == batch; }

  void pass(std::uint64_t batch) {
    passed_[batch % passed_.size()] = batch + 1;
    for (std::uint64_t next = next_; passed_[next % passed_.size()] == next + 1;)
      if (next_.compare_exchange_strong(next, next + 1))
        ++next;
  }

private:
  std::vector<std::atomic<std::uint64_t>> passed_;
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> next_ = 0;
};

/// It spins and yields for some milliseconds before it sleeps. A thread that oversleeps its turn makes those behind it
/// wait long enough to sleep as well.
template <class Condition>
void waitUntil(Condition holds) {
  constexpr unsigned kSpins = 1 << 14;
  constexpr unsigned kYields = 1 << 15;
  for (unsigned tries = 0; !holds(); tries += tries < kSpins + kYields ? 1 : 0) {
    if (tries == kSpins + kYields)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    else if (tries >= kSpins)
      std::this_thread::yield();
  }
}

} // namespace ptxi::schedule
