#include "check/race/history/stamp_table.h"

namespace ptxi::check {

StampFormat::StampFormat(const AccessSites& sites, std::uint64_t blocks, unsigned warpsInBlock)
    : sites_(&sites), blockShift_(kLaneBits + std::bit_width(warpsInBlock - 1)),
      siteShift_(blockShift_ + std::min<unsigned>(std::bit_width(blocks - 1), 8 * sizeof(BlockId))),
      positionShift_(siteShift_ + std::bit_width(sites.count())) {}

StampTable::StampTable(unsigned elementSize, Stamp sample)
    : stamps_(kLineBytes / elementSize, PackedInts::widthOf(sample)), shift_(std::countr_zero(elementSize)) {}

StampTable::Stack StampTable::deepStackOf(unsigned element) const {
  const auto bottom = static_cast<std::uint32_t>(bottoms_[element]);
  const auto limit = static_cast<std::uint32_t>(bottoms_[element + 1]);
  std::uint32_t top = bottom;
  for (std::uint32_t free = limit; top < free;) {
    const std::uint32_t middle = top + (free - top) / 2;
    if (stamps_[middle] != 0)
      top = middle + 1;
    else
      free = middle;
  }
  return {bottom, top, limit};
}

void StampTable::deepen(unsigned element) {
  const unsigned elements = kLineBytes >> shift_;
  const Stack stack = stackOf(element);
  if (bottoms_.size() == 0) {
    bottoms_ = PackedInts(elements + 1, 1);
    for (unsigned each = 0; each <= elements; ++each)
      bottoms_.set(each, each);
  }
  const std::uint32_t added = stack.limit - stack.bottom;
  stamps_.insertZeros(stack.limit, added);
  for (unsigned each = element + 1; each <= elements; ++each)
    bottoms_.set(each, bottoms_[each] + added);
}

} // namespace ptxi::check
