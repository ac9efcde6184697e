#pragma once

#include "check/race/history/stamp_table.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace ptxi::check {

enum class Direction : std::uint8_t { OldestFirst, NewestFirst };

/// A line's records of one class. Most accesses can pass over a whole bin.
///
/// Records begin in a list. Once many small ones have come, those are kept as stamps in a table instead.
struct Bin {
  /// What only a bin with many records needs.
  struct Overflow {
    ByteMask listed = 0; ///< At least the bytes of the records in the list.
    StampTable table;
    /// Covers the epochs of all records. It is made when it is first asked for.
    std::optional<Clock> summary;
  };

  ByteMask touched = 0; ///< At least the bytes of its records; none if the bin is free.
  /// Oldest first.
  llvm::SmallVector<Record, 1> list;
  AccessClass accessClass;
  /// A line has two chains of bins, and room for only one pointer. So the second hangs on the last bin of the first.
  bool endsChain = true;
  std::unique_ptr<Overflow> overflow;
  std::unique_ptr<Bin> next;

  /// Calls `visit` with the records that may share a byte with `section`, until it returns false.
  template <Direction Order = Direction::OldestFirst, class Visit>
  void forEachNear(const Section& section, ByteMask bytes, const StampFormat& format, Visit visit) const {
    if (overflow && !(visitTable<Order>(section, bytes, format, visit) && (overflow->listed & bytes) != 0))
      return;
    for (std::size_t i = 0, count = list.size(); i < count; ++i) {
      const Record& record = list[Order == Direction::OldestFirst ? i : count - 1 - i];
      if (record.section.mayOverlap(section) && !visit(record))
        return;
    }
  }

  /// Drops the lanes that touch nothing but `bytes`, of the records for which `drops` holds.
  template <class Drops>
  void eraseWithin(const Section& section, ByteMask bytes, const StampFormat& format, Drops drops) {
    ByteMask left = 0;
    if (!overflow || (overflow->listed & bytes) != 0)
      llvm::erase_if(list, [&](Record& record) {
        if (!record.section.mayOverlap(section))
          return false;
        if (drops(record))
          record.section.lanes &= ~record.section.lanesWithin(bytes);
        left |= record.section.lanes != 0 ? record.section.bytes() : 0;
        return record.section.lanes == 0;
      });
    if (overflow) {
      overflow->listed = (overflow->listed & ~bytes) | left;
      left |= eraseFromTable(section, bytes, format, drops);
    }
    touched = (touched & ~bytes) | left;
    if (touched == 0)
      clear();
  }

  void clear() {
    touched = 0;
    list.clear();
    if (overflow) [[unlikely]]
      clearOverflow();
  }

  /// Whether so many records lie near the section that looking at each costs more than a look at the summary.
  bool isLongNear(const Section& section, ByteMask bytes) const;
  /// Only for a bin that is long somewhere.
  const Clock& summary(const StampFormat& format);
  /// Keeps the summary up to date with a record that is being added.
  void summarise(const Record& record) const;

  void reallocateList(std::size_t capacity);
  std::size_t heapBytes() const;

private:
  template <Direction Order, class Visit>
  bool visitTable(const Section& section, ByteMask bytes, const StampFormat& format, Visit& visit) const {
    const StampTable& table = overflow->table;
    for (unsigned element = table.elementAt(section.begin); !table.empty() && table.offsetOf(element) < section.end;
         ++element) {
      if (section.stride > section.size && (table.bytesOf(element) & bytes) == 0)
        continue;
      const StampTable::Stack stack = table.stackOf(element);
      for (std::uint32_t i = 0; i < stack.height(); ++i) {
        const Stamp stamp = table[Order == Direction::OldestFirst ? stack.bottom + i : stack.top - 1 - i];
        if (!visit(format.unpack(stamp, accessClass.isStrong(), table.offsetOf(element), table.elementSize())))
          return false;
      }
    }
    return true;
  }

  /// Returns the bytes of the elements near the section that still have a stamp.
  template <class Drops>
  ByteMask eraseFromTable(const Section& section, ByteMask bytes, const StampFormat& format, Drops& drops) const {
    StampTable& table = overflow->table;
    ByteMask left = 0;
    for (unsigned element = table.elementAt(section.begin); !table.empty() && table.offsetOf(element) < section.end;
         ++element) {
      const bool within = (table.bytesOf(element) & ~bytes) == 0;
      const auto dropsStamp = [&](Stamp stamp) {
        return drops(format.unpack(stamp, accessClass.isStrong(), table.offsetOf(element), table.elementSize()));
      };
      if (within ? table.eraseIf(element, dropsStamp) : table.stackOf(element).height() != 0)
        left |= table.bytesOf(element);
    }
    return left;
  }

  void clearOverflow() const;
};

} // namespace ptxi::check
