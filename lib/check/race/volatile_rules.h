#pragma once

#include "check/race/conflict.h"

namespace ptxi::check {

/// Volatile accesses of different warps never race, but two ways of using them are bugs all the same: a load and a
/// store that together can lose another thread's update, and data that is handed over through a flag without fences.
/// A load that polls is no part of either, so flags and words that carry both flag and value are left alone.
class VolatileRules {
public:
  static void begin(machine::Block& block) { block.attachments.get<Signals>() = {}; }

  /// `current` is strong, and its kernel has volatile loads and stores.
  VolatileRules(const CurrentAccess& current, const History& history, ConflictFinder& finder)
      : current_(current), history_(history), finder_(finder),
        signals_(current.warp.block->attachments.get<Signals>()) {}

  /// Notes what one section does wrong, before it enters the line. Returns whether it is an AccessClass::Update.
  bool check(const Line& line, const Section& section, ByteMask bytes);

private:
  /// What a block has done with words that may be flags.
  struct Signals {
    /// Whether it has polled a word that another warp wrote, or got such a word from an atomic.
    bool sawFlag = false;
    const machine::Op* lastVolatileStore = nullptr;
  };

  struct Write {
    AccessClass accessClass;
    Record record;
  };

  bool isOwnWarp(const Record& record) const;
  bool mayReadFlag(const AccessClass& accessClass, const machine::Op& op) const;
  std::optional<Write> lastStrongWrite(const Line& line, const Section& section, ByteMask bytes) const;
  /// Whether the current store is made from what its thread loaded from the same bytes.
  bool isUpdate(const Line& line, const Section& section, ByteMask bytes) const;
  /// The lanes of the section that neither come after the write nor have waited for it.
  LaneMask unorderedLanes(const Section& section, const Earlier& write) const;
  void noteOwnWrite() const;

  const CurrentAccess& current_;
  const History& history_;
  ConflictFinder& finder_;
  Signals& signals_;
};

} // namespace ptxi::check
