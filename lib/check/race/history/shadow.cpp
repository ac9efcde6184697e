#include "check/race/history/shadow.h"

namespace ptxi::check {
namespace {

/// Puts a new bin between `bin` and what follows it.
Bin& insertAfter(Bin& bin, Expenses& expenses) {
  std::unique_ptr<Bin> rest = std::exchange(bin.next, std::make_unique<Bin>());
  bin.next->next = std::move(rest);
  expenses.add(sizeof(Bin));
  return *bin.next;
}

} // namespace

Bin& Line::supersededBinFor(const AccessClass& accessClass, Expenses& expenses) {
  for (Bin& bin : supersededBins())
    if (bin.accessClass == accessClass)
      return bin;
  Bin& last = lastBinOf(first);
  return newBin(last.next ? *last.next : insertAfter(last, expenses), accessClass, expenses);
}

Bin& Line::newBin(Bin& chain, const AccessClass& accessClass, Expenses& expenses) {
  Bin* bin = &chain;
  while (bin->touched != 0)
    bin = std::exchange(bin->endsChain, false) ? &insertAfter(*bin, expenses) : bin->next.get();
  bin->accessClass = accessClass;
  return *bin;
}

} // namespace ptxi::check
