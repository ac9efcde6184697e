#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace ptxi::check {

/// The host memory that the race check of one launch may take. All host threads charge it.
class Budget {
public:
  void reset(std::uint64_t limit) {
    limit_ = limit;
    spent_ = 0;
  }

  std::uint64_t limit() const { return limit_; }
  void charge(std::int64_t bytes) { spent_.fetch_add(bytes, std::memory_order_relaxed); }
  bool isExceeded() const { return std::cmp_greater(spent_.load(std::memory_order_relaxed), limit_); }

private:
  std::uint64_t limit_ = 0;
  std::atomic<std::int64_t> spent_ = 0;
};

/// One host thread's charges, passed on in lumps so that the threads do not contend for the budget.
class Expenses {
public:
  void add(std::int64_t bytes) { unpaid_ += bytes; }

  /// Returns false if it finds the budget exceeded.
  bool settle(Budget& budget) {
    constexpr std::int64_t kLump = 16 << 10;
    if (unpaid_ < kLump) [[likely]]
      return true;
    budget.charge(std::exchange(unpaid_, 0));
    return !budget.isExceeded();
  }

private:
  std::int64_t unpaid_ = 0;
};

} // namespace ptxi::check
