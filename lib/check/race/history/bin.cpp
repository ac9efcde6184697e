#include "check/race/history/bin.h"

namespace ptxi::check {

bool Bin::isLongNear(const Section& section, ByteMask bytes) const {
  constexpr std::size_t kLong = 64;
  if (!overflow)
    return false;
  const StampTable& table = overflow->table;
  return (list.size() > kLong && (overflow->listed & bytes) != 0) ||
         (!table.empty() && table.stackOf(table.elementAt(section.begin)).height() > kLong);
}

const Clock& Bin::summary(const StampFormat& format) {
  if (!overflow->summary) {
    overflow->summary.emplace();
    forEachNear(Section::ofLane(0, 0, kLineBytes), touched, format, [&](const Record& record) {
      summarise(record);
      return true;
    });
  }
  return *overflow->summary;
}

void Bin::summarise(const Record& record) const {
  if (overflow->summary)
    *overflow->summary |=
        Clock(record.epoch.block, 0, std::array{Mark{record.epoch.track, record.section.lanes, record.epoch.time + 1}});
}

void Bin::reallocateList(std::size_t capacity) {
  decltype(list) moved;
  moved.reserve(capacity);
  moved.append(list);
  // Assigning would keep a larger buffer.
  std::destroy_at(&list);
  std::construct_at(&list, std::move(moved));
}

std::size_t Bin::heapBytes() const {
  // The allocator adds about this much to each piece.
  constexpr std::size_t kHeader = 16;
  return (list.capacity() > 1 ? list.capacity_in_bytes() + kHeader : 0) +
         (overflow ? sizeof(Overflow) + overflow->table.heapBytes() + 2 * kHeader : 0);
}

void Bin::clearOverflow() const {
  overflow->listed = 0;
  overflow->table.clear();
  overflow->summary.reset();
}

} // namespace ptxi::check
