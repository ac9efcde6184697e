#pragma once

#include "check/race/history/history.h"

namespace ptxi::check {

/// Finds the records of a bin that others make needless. A record is needless if whatever races with it must race with
/// another record of its class on the same bytes. That other record is one of these:
///
/// - a later one by the same thread;
/// - the entrant, if it is ordered after the record;
/// - one by an abandoned block, which races with every conflicting access.
///
/// Two things limit this. A load whose races may be harmless does not stand for other instructions. And a strong load
/// stays for as long as it shows that its thread has seen a write.
class Pruning {
public:
  Pruning(const History& history, const Line& line, const Entrant& entrant)
      : history_(history), line_(line), entrant_(entrant), class_(entrant.accessClass) {}

  /// Whether the entrant need not be kept for the bytes of `older`.
  bool isImpliedBy(const Record& older) const {
    return isAbandoned(older) && history_.launch->abandonedImplyLater(class_) &&
           standsFor(*older.op, *entrant_.record.op);
  }
  /// Whether the first few records, where those of abandoned blocks gather, imply all of the entrant.
  bool isImpliedByOldestOf(std::span<const Record> records) const;
  bool keepsObservations() const { return class_.isStrong() && !class_.writes(); }

  /// Takes the needless lanes out of `records`, which are oldest first and older than the entrant.
  void prune(std::span<Record> records) const;

private:
  bool isAbandoned(const Record& record) const {
    return history_.spansBlocks && history_.launch->blocks.has(record.epoch.block, BlockFacts::Abandoned);
  }
  /// Whether a race with another block's access by `op` is as grave as one with `other`.
  bool standsFor(const machine::Op& op, const machine::Op& other) const;

  void pruneRepeats(std::span<Record> records) const;
  void pruneBehindAbandoned(std::span<Record> records) const;
  void pruneBeforeEntrant(std::span<Record> records) const;
  /// For each record, the lanes that were the first of their thread to see some write that the line still has.
  llvm::SmallVector<LaneMask, 16> observations(std::span<const Record> records) const;

  const History& history_;
  const Line& line_;
  const Entrant& entrant_;
  const AccessClass class_;
};

} // namespace ptxi::check
