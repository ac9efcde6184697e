#pragma once

#include "check/race/current_access.h"
#include "check/race/history/history.h"
#include "check/race/history/sections.h"
#include "check/race/screen/byte_set.h"

#include <deque>
#include <mutex>

namespace ptxi::check {

/// Keeps the accesses to one region of global memory out of the history for as long as each byte is only read, or
/// belongs to one thread. Most outputs stay so to the end.
///
/// Such accesses set a bit for each byte, and are copied to a log. At the first other access the screen closes: the
/// logs enter the history, which judges the region from then on.
class GlobalScreen {
public:
  /// What one cluster after another has done to the region, on one host thread.
  class Log {
    friend GlobalScreen;

    /// When and by which instruction.
    struct Occasion {
      std::uint32_t site = 0;
      Time time = 0;

      bool operator==(const Occasion&) const = default;
    };

    struct Entry {
      std::uint64_t start : 48; ///< The place of the lowest lane.
      std::uint64_t warp : 6;
      std::uint64_t size : 5;
      bool scattered : 1;
      bool stores : 1;
      /// Whether `superseded` was a store of other values, and not a load.
      bool overwrites : 1;
      /// If it is scattered, its first index in `offsets_`. Otherwise the distance between lanes, which may be 0.
      std::uint32_t spacing;
      LaneMask lanes;
      BlockId block;
      Occasion own;
      /// A store has taken the place of this access of its threads, in these lanes.
      Occasion superseded;
      LaneMask supersededLanes;
    };

    /// It passes over the newest `skipped` entries.
    Entry* findRepeated(const Entry& entry, const Placement& placement, std::size_t skipped = 0);
    void append(const Entry& entry, const Placement& placement);
    /// Logs a store over `earlier`, which is by the same threads. It gives other values in the `changed` lanes.
    void overwrite(Entry& earlier, Entry store, LaneMask changed, const Placement& placement);
    void dropOlderRepeats(const Placement& placement);
    void moveOldestTo(const History& history);

    std::deque<Entry> entries_;
    /// Those of the scattered entries' lanes.
    std::deque<std::uint32_t> offsets_;
    std::uint64_t bytes_ = 0;
    /// The part of `bytes_` that the screen knows of.
    std::uint64_t counted_ = 0;
    std::atomic<bool> locked_ = false;
  };

  explicit GlobalScreen(std::uint64_t bytes);

  Log& newLog();
  /// Whether the history has all that was logged.
  bool isClosed() const { return closed_.load(std::memory_order_acquire); }
  /// Returns false if the history must judge the access. The screen must then be closed.
  bool take(Log& log, const CurrentAccess& current, const Placement& placement, const Epoch& epoch,
            const History& history);
  void close(const History& history);

private:
  bool claimFirst(const Placement& placement, bool stores, const History& history);
  bool claimAfterOwnLoad(const Placement& placement, const History& history);
  void count(Log& log, std::uint64_t bytesBefore, const History& history);

  const std::uint64_t bytes_;
  ByteSet read_;
  /// Two threads may have read these.
  ByteSet readAgain_;
  ByteSet written_;
  std::atomic<bool> closing_ = false;
  std::atomic<bool> closed_;
  std::atomic<std::uint64_t> logged_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Log>> logs_;
};

} // namespace ptxi::check
