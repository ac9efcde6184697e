#pragma once

#include "machine/memory/region.h"
#include "machine/op.h"

#include <utility>

namespace ptxi::machine {

/// Reductions in global memory that have been issued, and have yet to be carried out. They are sorted into shards by
/// address, so that several host threads can each carry out one shard of theirs at a time.
class UpdateQueue {
public:
  static constexpr unsigned kShards = 16;
  /// The aligned pieces of this size each belong to one shard.
  static constexpr unsigned kPieceBytes = 4096;

  /// Carries out some updates by `op`. What the words mean is between it and whoever added them.
  using Apply = void (*)(const Op& op, std::span<const std::uint64_t> words);

  /// Returns the place for `count` words about an update of `address`.
  std::uint64_t* add(Address address, const Op& op, Apply apply, std::size_t count) {
    Shard& shard = shards_[address / kPieceBytes % kShards];
    if (shard.runs.empty() || shard.runs.back().op != &op || shard.runs.back().apply != apply)
      shard.runs.push_back({&op, apply, shard.used});
    if (shard.used + count > shard.words.size())
      shard.words.resize(2 * (shard.used + count));
    size_ += count;
    return &shard.words[std::exchange(shard.used, shard.used + count)];
  }

  /// In words.
  std::size_t size() const { return size_; }
  bool isEmpty(unsigned shard) const { return shards_[shard].used == 0; }

  /// Carries out a shard's updates in the order in which they came, and forgets them.
  void apply(unsigned index) {
    Shard& shard = shards_[index];
    for (std::size_t i = 0; i < shard.runs.size(); ++i) {
      const Run& run = shard.runs[i];
      const std::size_t end = i + 1 < shard.runs.size() ? shard.runs[i + 1].begin : shard.used;
      run.apply(*run.op, std::span(shard.words).subspan(run.begin, end - run.begin));
    }
    shard.runs.clear();
    size_ -= std::exchange(shard.used, 0);
  }

private:
  struct Run {
    const Op* op;
    Apply apply;
    std::size_t begin;
  };

  struct Shard {
    std::vector<Run> runs;
    std::vector<std::uint64_t> words;
    std::size_t used = 0;
  };

  std::array<Shard, kShards> shards_;
  std::size_t size_ = 0;
};

} // namespace ptxi::machine
