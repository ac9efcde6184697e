#include "check/race/history/shadow.h"

namespace ptxi::check {
namespace {

Bin& madeIfMissing(std::unique_ptr<Bin>& bin, Expenses& expenses) {
  if (!bin) {
    bin = std::make_unique<Bin>();
    expenses.add(sizeof(Bin));
  }
  return *bin;
}

} // namespace

Bin& Line::supersededBinFor(const AccessClass& accessClass, Expenses& expenses) {
  for (Bin& bin : supersededBins())
    if (bin.accessClass == accessClass)
      return bin;
  return newBin(madeIfMissing(superseded, expenses), accessClass, expenses);
}

Bin& Line::newBin(Bin& chain, const AccessClass& accessClass, Expenses& expenses) {
  Bin* bin = &chain;
  while (bin->touched != 0)
    bin = &madeIfMissing(bin->next, expenses);
  bin->accessClass = accessClass;
  return *bin;
}

} // namespace ptxi::check
