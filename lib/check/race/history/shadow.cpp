#include "check/race/history/shadow.h"

namespace ptxi::check {

Bin& Line::newBin(const AccessClass& accessClass, Expenses& expenses) {
  Bin* bin = &first;
  while (bin->touched != 0) {
    if (!bin->next) {
      bin->next = std::make_unique<Bin>();
      expenses.add(sizeof(Bin));
    }
    bin = bin->next.get();
  }
  bin->accessClass = accessClass;
  return *bin;
}

Shadow::Shadow(std::uint64_t bytes)
    : lines_((bytes + kLineBytes - 1) / kLineBytes), pages_((lines_ + kPageLines - 1) / kPageLines) {}

Shadow::~Shadow() {
  for (const std::atomic<Line*>& page : pages_)
    delete[] page.load();
}

Line* Shadow::makePage(std::uint64_t page, Expenses& expenses) {
  const std::uint64_t count = std::min(kPageLines, lines_ - page * kPageLines);
  Line* made = new Line[count];
  Line* present = nullptr;
  if (!pages_[page].compare_exchange_strong(present, made)) {
    delete[] made;
    return present;
  }
  expenses.add(count * sizeof(Line));
  return made;
}

Shadow& GlobalShadows::of(const machine::Region& region) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = shadows_.try_emplace(&region, region.base % kLineBytes + region.allocatedSize);
  if (added)
    entry->second.writable = targets_.contains(region);
  return entry->second;
}

} // namespace ptxi::check
