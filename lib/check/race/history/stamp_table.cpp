#include "check/race/history/stamp_table.h"

namespace ptxi::check {

StampFormat::StampFormat(const AccessSites& sites, std::uint64_t blocks, unsigned warpsInBlock)
    : sites_(&sites), blockShift_(kLaneBits + std::bit_width(warpsInBlock - 1)),
      siteShift_(blockShift_ + std::min<unsigned>(std::bit_width(blocks - 1), 8 * sizeof(BlockId))),
      positionShift_(siteShift_ + std::bit_width(sites.count())) {}

StampTable::StampTable(unsigned elementSize, Stamp sample)
    : stamps_(kLineBytes / elementSize, PackedInts::widthOf(sample)), shift_(std::countr_zero(elementSize)) {}

void StampTable::deepen(unsigned element) {
  const unsigned elements = kLineBytes >> shift_;
  if (bounds_.size() == 0) {
    PackedInts bounds(2 * elements + 1, 1);
    for (unsigned each = 0; each < elements; ++each) {
      bounds.set(2 * each + 1, stackOf(each).top);
      bounds.set(2 * each + 2, each + 1);
    }
    bounds_ = std::move(bounds);
  }
  const Stack stack = stackOf(element);
  const std::uint32_t added = stack.limit - stack.bottom;
  stamps_.insertZeros(stack.limit, added);
  for (unsigned index = 2 * element + 2; index < bounds_.size(); ++index)
    bounds_.set(index, bounds_[index] + added);
}

void StampTable::clear() {
  if (std::exchange(count_, 0) == 0)
    return;
  if (bounds_.size() == 0)
    return stamps_.fillWithZeros();
  for (unsigned index = 1; index < bounds_.size(); index += 2)
    bounds_.set(index, bounds_[index - 1]);
}

} // namespace ptxi::check
