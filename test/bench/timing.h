#pragma once

#include <algorithm>
#include <ctime>

namespace ptxi::bench {

/// A figure is the best of so many runs.
inline constexpr int kRounds = 7;

template <class Work>
double secondsOf(clockid_t clock, Work work) {
  const auto now = [clock] {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

template <class Measure>
double bestOf(int tries, Measure measure) {
  double best = measure();
  while (--tries > 0)
    best = std::min(best, measure());
  return best;
}

} // namespace ptxi::bench
