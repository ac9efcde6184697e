#pragma once

#include "machine/block.h"

#include <memory>

namespace ptxi::explore {

/// A vector clock. It has an entry for each thread of a cluster, and after those one for each barrier.
class PhaseClock {
public:
  std::uint32_t operator[](std::size_t index) const { return index < times_.size() ? times_[index] : 0; }
  void raise(std::size_t index, std::uint32_t time) {
    times_.resize(std::max(times_.size(), index + 1));
    times_[index] = std::max(times_[index], time);
  }
  /// For the entries of a warp's lanes, which begin at `first`.
  void raise(std::size_t first, LaneMask lanes, std::uint32_t time) {
    times_.resize(std::max(times_.size(), first + kWarpSize));
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      times_[first + lane] = std::max(times_[first + lane], time & machine::laneSelector<std::uint32_t>(lanes, lane));
  }
  PhaseClock& operator|=(const PhaseClock& other) {
    times_.resize(std::max(times_.size(), other.times_.size()));
    std::transform(other.times_.begin(), other.times_.end(), times_.begin(), times_.begin(),
                   [](std::uint32_t a, std::uint32_t b) { return std::max(a, b); });
    return *this;
  }

private:
  std::vector<std::uint32_t> times_;
};

using SharedClock = std::shared_ptr<const PhaseClock>;

/// The clocks of a warp's lanes. Lanes that know the same share one.
class ThreadClocks {
public:
  ThreadClocks(std::size_t firstThread, SharedClock start)
      : first_(firstThread), classes_{{kAllLanes, std::move(start)}} {}

  std::size_t firstThread() const { return first_; }
  /// Begins a new time for all lanes, and returns it.
  std::uint32_t tick() { return ++now_; }

  /// The least that any of `lanes` knows of an entry.
  std::uint32_t least(LaneMask lanes, std::size_t index) const {
    std::uint32_t time = UINT32_MAX;
    for (const auto& [members, clock] : classes_)
      time = (members & lanes) != 0 ? std::min(time, (*clock)[index]) : time;
    return time;
  }

  void publish(LaneMask lanes, PhaseClock& to) const {
    for (const auto& [members, clock] : classes_)
      if ((members & lanes) != 0)
        to |= *clock;
    to.raise(first_, lanes, now_);
  }

  /// For a clock that has all that `lanes` knew.
  void replace(LaneMask lanes, SharedClock clock) {
    for (auto& [members, known] : classes_)
      members &= ~lanes;
    std::erase_if(classes_, [](const auto& each) { return each.first == 0; });
    classes_.emplace_back(lanes, std::move(clock));
  }

  void learn(LaneMask lanes, const PhaseClock& news) {
    for (const auto& [members, clock] : std::vector(classes_))
      if ((members & lanes) != 0) {
        auto joined = std::make_shared<PhaseClock>(*clock);
        *joined |= news;
        replace(members & lanes, std::move(joined));
      }
  }

private:
  std::size_t first_;
  std::uint32_t now_ = 0;
  std::vector<std::pair<LaneMask, SharedClock>> classes_;
};

} // namespace ptxi::explore
