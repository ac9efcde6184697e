#include "check/history.h"

namespace ptxi::check {

/// A bin with room for no more than these is about as large as its line.
constexpr std::size_t kFewRecords = 4;

void History::condense(bool allEnded) const {
  std::erase_if(*crowded, [&](Line* line) {
    const LineLock lock(*line, contended);
    bool done = true;
    for (Bin& bin : line->bins) {
      const bool abandoned = isAbandoned(bin);
      const bool condensable = abandoned || (allEnded && bin.newestSerial < endedBefore);
      if (bin.records.capacity() > kFewRecords && condensable)
        bin.condense(abandoned ? kSomeEndedBlock : kSomeReleasingBlock);
      done &= condensable || bin.records.capacity() <= kFewRecords;
    }
    return done;
  });
}

void History::makeRoom(Line& line, Bin& bin, BlockId current, bool repeats) const {
  // Stores are held against each other, so their bins must stay short.
  constexpr unsigned kFewStores = 32;
  const bool stores = bin.manner.kind == machine::AccessKind::Store;
  const std::size_t capacity = bin.records.capacity();
  if (repeats && capacity >= (stores ? std::min(kFewStores, compactFrom) : compactFrom))
    bin.compact(current, blocksKept);
  if (4 * bin.records.size() < 3 * capacity)
    return;
  // A vector's own growth would overshoot the 32 records of a line whose words are all scattered.
  decltype(bin.records) larger;
  larger.reserve(std::max(kFewRecords, 2 * capacity));
  larger.append(bin.records);
  bin.records = std::move(larger);
  if (crowded != nullptr && bin.records.capacity() > kFewRecords)
    crowded->push_back(&line);
}

} // namespace ptxi::check
