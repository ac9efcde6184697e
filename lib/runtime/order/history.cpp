#include "runtime/order/history.h"

#include <algorithm>

namespace ptxi::runtime {
namespace {

/// A copy or a fill counts as strong where it sets a flag that a kernel polls, or meets a kernel that has waited.
bool isStrongEnough(const Operation& operation, Use use, const Operation& other, Use otherUse) {
  const bool isTransfer = operation.module == nullptr && !operation.lifetime;
  return isStrong(use) || (isTransfer && (otherUse == Use::StrongRead || (isStrong(otherUse) && other.stalled)));
}

bool areMorallyStrong(const Operation& a, Use useOfA, const Operation& b, Use useOfB) {
  return isStrongEnough(a, useOfA, b, useOfB) && isStrongEnough(b, useOfB, a, useOfA);
}

Party partyOf(std::shared_ptr<const Operation> operation, const PageAccesses& accesses) {
  return {std::move(operation), accesses.kind, accesses.onOneLine ? accesses.op : nullptr};
}

/// A command has one conflict with each other command for each allocation.
void foldConflict(std::vector<Conflict>& conflicts, Conflict conflict) {
  const auto same = std::ranges::find_if(conflicts, [&](const Conflict& other) {
    return other.earlier.operation == conflict.earlier.operation && other.region == conflict.region;
  });
  constexpr std::size_t kMostForOneCommand = 64;
  if (same == conflicts.end()) {
    if (conflicts.size() < kMostForOneCommand)
      conflicts.push_back(std::move(conflict));
  } else if (same->earlier.kind == conflict.earlier.kind && same->later.kind == conflict.later.kind) {
    same->last = conflict.last;
    same->bytes += conflict.bytes;
  }
}

} // namespace

std::span<const History::Entry> History::entriesOn(Address page) const {
  const auto found = pages_.find(page);
  return found == pages_.end() ? std::span<const Entry>() : found->second;
}

void History::acquire(std::span<const PageAccesses> accesses, Ordering& ordering) const {
  for (const PageAccesses& own : accesses) {
    if (own.kind.use != Use::StrongRead && own.kind.use != Use::Atomic)
      continue;
    for (const Entry& entry : entriesOn(own.page)) {
      const Use use = entry.accesses.kind.use;
      const bool setsFlag = isWrite(use) && (isStrong(use) || entry.operation->module == nullptr);
      if (setsFlag && own.bytes.overlap(entry.accesses.bytes).count != 0) {
        ordering.clock.join(entry.operation->published);
        if (own.kind.beforeWait)
          ordering.earlyClock.join(entry.operation->published);
      }
    }
  }
}

std::vector<Conflict> History::conflicts(const std::shared_ptr<const Operation>& operation,
                                         std::span<const PageAccesses> accesses, const Ordering& ordering) const {
  std::vector<Conflict> found;
  for (const PageAccesses& own : accesses)
    for (const Entry& entry : entriesOn(own.page)) {
      const AccessClass other = entry.accesses.kind;
      const bool isOrdered = ordering.clock.includes(entry.operation->epoch);
      // A dependent cannot begin until its prerequisite has triggered it, by which time earlier reads are over.
      const bool lacksWait = isOrdered && own.kind.beforeWait &&
                             !ordering.earlyClock.includes(entry.operation->epoch) &&
                             (isWrite(other.use) || other.afterTrigger);
      if ((isOrdered && !lacksWait) || !(isWrite(own.kind.use) || isWrite(other.use)) ||
          areMorallyStrong(*operation, own.kind.use, *entry.operation, other.use))
        continue;
      if (const PageMask::Overlap overlap = own.bytes.overlap(entry.accesses.bytes); overlap.count != 0)
        foldConflict(found, {partyOf(entry.operation, entry.accesses), partyOf(operation, own),
                             memory_.find(own.page + overlap.first), own.page + overlap.first, own.page + overlap.last,
                             overlap.count, lacksWait});
    }
  return found;
}

void History::add(const std::shared_ptr<const Operation>& operation, std::vector<PageAccesses> accesses,
                  const VectorClock& clock) {
  for (PageAccesses& own : accesses) {
    std::vector<Entry>& entries = pages_[own.page];
    for (Entry& entry : entries)
      if (entry.accesses.kind == own.kind && clock.includes(entry.operation->epoch))
        entry.accesses.bytes.remove(own.bytes);
    std::erase_if(entries, [](const Entry& entry) { return entry.accesses.bytes.empty(); });
    entries.push_back({operation, std::move(own)});
  }
}

void History::forget(const VectorClock& known) {
  if (pages_.size() <= 2 * pagesAfterForgetting_)
    return;
  for (auto& page : pages_)
    std::erase_if(page.second, [&](const Entry& entry) { return known.includes(entry.operation->epoch); });
  std::erase_if(pages_, [](const auto& page) { return page.second.empty(); });
  pagesAfterForgetting_ = pages_.size();
}

void History::clear() {
  pages_ = decltype(pages_)(); // Clearing would keep the buckets, and walk them all again each time.
  pagesAfterForgetting_ = 0;
}

} // namespace ptxi::runtime
