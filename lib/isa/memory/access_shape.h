#pragma once

#include "isa/table/lanewise.h"
#include "machine/memory/quarters.h"

// What the quick handlers of ld and st share.
namespace ptxi::isa {

/// Where a refined handler goes with what it cannot do.
[[gnu::noinline]] inline const Op* unrefined(Warp& warp, const Op& op, LaneMask lanes) {
  return op.detail->semantics.handler(warp, op, lanes);
}

/// For shared addresses that depend on the thread alone: makes the access, and once the op has a region, finds the
/// quarters for the warp's later turns.
template <unsigned Size, Handler Access>
[[gnu::noinline]] const Op* learnQuarters(Warp& warp, const Op& op, LaneMask lanes) {
  const Op* next = Access(warp, op, lanes);
  if (machine::Quarters quarters; lanes == kAllLanes && machine::findQuarters<Size, std::uint32_t>(warp, op, quarters))
    warp.fixedQuarters[op.site] = quarters;
  return next;
}

namespace detail {

template <class Element, class Pick>
Handler byCount(const Instruction& instruction, Handler otherwise, Pick pick) {
  const unsigned count = ir::bytesOf(instruction.type()) * instruction.vectorLength() / sizeof(Element);
  if constexpr (sizeof(Element) < 4)
    if (ir::isSigned(instruction.type()) && instruction.operands.front().written)
      return count == 1 ? pick(std::make_signed_t<Element>{}, std::integral_constant<unsigned, 1>()) : otherwise;
  if constexpr (sizeof(Element) < 8)
    if (count == 4)
      return pick(Element{}, std::integral_constant<unsigned, 4>());
  if (count == 2)
    return pick(Element{}, std::integral_constant<unsigned, 2>());
  return count == 1 ? pick(Element{}, std::integral_constant<unsigned, 1>()) : otherwise;
}

} // namespace detail

/// Calls `pick` with a zero of the element's type, which is signed if a load extends its sign, and with their number as
/// a std::integral_constant. Vectors of many small elements, or of more than 128 bits, are rare and get `otherwise`.
template <class Pick>
Handler byShape(const Instruction& instruction, Handler otherwise, Pick pick) {
  switch (ir::bytesOf(instruction.type())) {
  case 1: return detail::byCount<std::uint8_t>(instruction, otherwise, pick);
  case 2: return detail::byCount<std::uint16_t>(instruction, otherwise, pick);
  case 4: return detail::byCount<std::uint32_t>(instruction, otherwise, pick);
  default: return detail::byCount<std::uint64_t>(instruction, otherwise, pick);
  }
}

} // namespace ptxi::isa
