#pragma once

#include "check/race/history/budget.h"

#include <algorithm>
#include <vector>

namespace ptxi::check {

/// An array whose elements are made a page at a time, when one is first asked for, from any host thread.
template <class Element, std::uint64_t PageLength>
class PagedArray {
public:
  explicit PagedArray(std::uint64_t length) : length_(length), pages_((length + PageLength - 1) / PageLength) {}
  ~PagedArray() {
    for (const std::atomic<Element*>& page : pages_)
      delete[] page.load();
  }
  PagedArray(const PagedArray&) = delete;
  PagedArray& operator=(const PagedArray&) = delete;

  [[gnu::always_inline]] Element& at(std::uint64_t index, Expenses& expenses) {
    Element* page = pages_[index / PageLength].load();
    // Indexing the result of a ?: instead is miscompiled by GCC 12 under UBSan.
    if (page == nullptr)
      page = makePage(index / PageLength, expenses);
    return page[index % PageLength];
  }

  /// Null if it has not been made.
  Element* find(std::uint64_t index) const {
    Element* page = pages_[index / PageLength].load();
    return page != nullptr ? page + index % PageLength : nullptr;
  }

private:
  [[gnu::noinline]] Element* makePage(std::uint64_t page, Expenses& expenses) {
    const std::uint64_t count = std::min(PageLength, length_ - page * PageLength);
    auto* made = new Element[count];
    Element* present = nullptr;
    if (!pages_[page].compare_exchange_strong(present, made)) {
      delete[] made;
      return present;
    }
    expenses.add(count * sizeof(Element));
    return made;
  }

  std::uint64_t length_;
  std::vector<std::atomic<Element*>> pages_;
};

} // namespace ptxi::check
