#pragma once

// Happens-before among commands. They are sorted into chains, in each of which every command is ordered after the one
// before. A clock then needs one count for each chain, and there are about as many chains as commands can run at once.

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <cstdint>

namespace ptxi::runtime {

/// A command's position in its chain, counted from 1.
struct Epoch {
  std::uint32_t chain = 0;
  std::uint64_t count = 0;
};

class VectorClock {
public:
  bool includes(Epoch epoch) const { return countOf(epoch.chain) >= epoch.count; }

  bool includes(const VectorClock& other) const {
    for (std::uint32_t chain = 0; chain < other.counts_.size(); ++chain)
      if (countOf(chain) < other.counts_[chain])
        return false;
    return true;
  }

  void join(const VectorClock& other) {
    counts_.resize(std::max(counts_.size(), other.counts_.size()));
    for (std::size_t chain = 0; chain < other.counts_.size(); ++chain)
      counts_[chain] = std::max(counts_[chain], other.counts_[chain]);
  }

  /// Adds a command that has this clock to a chain whose last command it follows, or else to a new one. `all` is the
  /// clock that includes every command so far. Both clocks then include the new command.
  Epoch advance(VectorClock& all) {
    std::uint32_t chain = 0;
    while (countOf(chain) != all.countOf(chain))
      ++chain;
    const Epoch epoch{chain, countOf(chain) + 1};
    for (VectorClock* clock : {this, &all}) {
      clock->counts_.resize(std::max<std::size_t>(clock->counts_.size(), chain + 1));
      clock->counts_[chain] = epoch.count;
    }
    return epoch;
  }

private:
  std::uint64_t countOf(std::uint32_t chain) const { return chain < counts_.size() ? counts_[chain] : 0; }

  llvm::SmallVector<std::uint64_t, 4> counts_;
};

} // namespace ptxi::runtime
