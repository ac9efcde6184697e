#pragma once

#include "check/race/shadow.h"

namespace ptxi::check {

/// The lines of global memory whose records one host thread has seen grow many.
struct LongLines {
  /// Up to this many remember each thread.
  static constexpr std::size_t kKept = 4096;
  /// The same where forgetting can hide a race, and does not just make a finding vaguer.
  static constexpr std::size_t kKeptForOrder = 16384;

  std::vector<Line*> lines;
  std::size_t condenseAt = kKept;
  bool everCondensed = false;
};

/// Where the accesses to a region are kept, and for how long, as one cluster sees it.
struct History {
  Shadow* shadow = nullptr;
  /// Lines of another generation hold nothing that can still race.
  std::uint32_t generation = 0;
  /// The lowest level of scope that takes in every thread which can reach the region.
  unsigned fullLevel = 0;
  /// A full bin is compacted if it has this many records.
  unsigned compactFrom = 0;
  /// See Bin::compact.
  unsigned blocksKept = 0;
  /// The cluster's place in the order of starting, from 1.
  std::uint32_t serial = 0;
  /// The clusters before this one have ended without releasing anything, so nothing will ever be ordered after them.
  std::uint32_t abandonedBefore = 0;
  /// Whether a strong read can order a thread after another block's strong write.
  bool observesBlocks = false;
  /// Whether other host threads use it too.
  bool contended = false;
  LongLines* longLines = nullptr; ///< May be null.

  void refresh(Line& line) const {
    if (line.generation != generation)
      line.restart(generation);
  }

  /// `bytes` are those of the section.
  void enter(Line& line, const AccessClass& accessClass, const machine::Op& op, const Epoch& epoch,
             const Section& section, ByteMask bytes) const {
    Bin& bin = line.binFor(accessClass);
    // Whatever would race with this access races with an abandoned one of its class, too.
    if (isAbandoned(bin) && (bytes & ~bin.touched) == 0)
      return;
    if (bin.records.size() == bin.records.capacity()) [[unlikely]]
      makeRoom(line, bin, epoch.block, (bin.touched & bytes) != 0);
    bin.touched |= bytes;
    bin.newestSerial = std::max(bin.newestSerial, serial);
    bin.records.emplace_back(&op, epoch, section, ++line.accesses);
  }

  /// For when no line is locked.
  void condenseIfNeeded() const {
    if (longLines->lines.size() >= longLines->condenseAt) [[unlikely]]
      condense();
  }

private:
  /// Whether any conflicting access will race with the bin's records, whoever makes it.
  bool isAbandoned(const Bin& bin) const {
    return bin.newestSerial < abandonedBefore && !bin.accessClass.bareVolatile &&
           !(bin.accessClass.isStrong() && observesBlocks);
  }
  Epoch standInFor(const Bin& bin) const {
    return isAbandoned(bin) ? Epoch{kSomeEndedBlock} : Epoch{kSomeEarlierBlock, bin.newestSerial};
  }
  /// Shrinks the abandoned bins of the long lines, and if that has not been enough before, their other bins too.
  void condense() const;
  void makeRoom(Line& line, Bin& bin, BlockId current, bool repeats) const;
};

} // namespace ptxi::check
