#include "check/race/history.h"

namespace ptxi::check {

/// A bin with room for no more than these is about as large as its line.
constexpr std::size_t kFewRecords = 4;

void History::condense() const {
  const bool all = longLines->lines.size() >= LongLines::kKeptForOrder;
  std::erase_if(longLines->lines, [&](Line* line) {
    const LineLock lock(*line, contended);
    bool done = true;
    for (Bin& bin : line->bins) {
      if (bin.records.capacity() <= kFewRecords)
        continue;
      if (!all && !isAbandoned(bin)) {
        done = false;
        continue;
      }
      bin.condense(standInFor(bin));
      // Only a line that is not yet full is likely to be touched again.
      bin.reallocate(bin.touched == ~ByteMask{0} ? bin.records.size() : std::max(kFewRecords, bin.records.size() + 3));
    }
    if (done)
      line->dropFreeBins();
    return done;
  });
  longLines->condenseAt = std::clamp(2 * longLines->lines.size(), LongLines::kKept, LongLines::kKeptForOrder);
  longLines->everCondensed = true;
}

void History::makeRoom(Line& line, Bin& bin, BlockId current, bool repeats) const {
  // Stores are held against each other, so their bins must stay short.
  constexpr unsigned kFewStores = 32;
  const bool stores = bin.accessClass.kind == machine::AccessKind::Store;
  const std::size_t capacity = bin.records.capacity();
  if (repeats && capacity >= (stores ? std::min(kFewStores, compactFrom) : compactFrom))
    bin.compact(current, blocksKept);
  // Once memory is short, growing a bin only to condense it later would be a waste.
  if (longLines != nullptr && longLines->everCondensed && capacity >= kFewRecords &&
      (isAbandoned(bin) || (!bin.records.empty() && bin.records.front().epoch.block == kSomeEarlierBlock)))
    bin.condense(standInFor(bin));
  if (4 * bin.records.size() <= 3 * capacity)
    return;
  // A vector's own growth would overshoot the 32 records of a line whose words are all scattered.
  bin.reallocate(std::max(kFewRecords, 2 * capacity));
  if (longLines != nullptr && bin.records.capacity() > kFewRecords)
    longLines->lines.push_back(&line);
}

} // namespace ptxi::check
