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

} // namespace ptxi::check
