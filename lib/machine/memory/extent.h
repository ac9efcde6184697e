#pragma once

#include "machine/memory/footprint.h"
#include "machine/warp/warp.h"

namespace ptxi::machine {

/// A region as one warp's instruction sees it.
struct Extent {
  Region* region = nullptr;
  Address base = 0; ///< In the instruction's space.
  Address genericBase = 0;
  std::uint8_t* bytes = nullptr;
  std::uint8_t* defined = nullptr;
  std::uint32_t laneStride = 0;
  /// The variable, if it is one of the frame that the instruction runs in.
  const LocalVariable* own = nullptr;

  explicit operator bool() const { return region != nullptr; }
  bool holds(Address address, std::uint64_t size) const {
    return region != nullptr && size <= region->size && address - base <= region->size - size;
  }
};

/// The region in which, or close to which, a lane's address in `space` lies; none for a wild address.
Extent extentNear(Warp& warp, Frame& frame, ir::Space space, Address address, unsigned lane);

/// Reports `lanes`, whose first has `address`, as outside `extent`. Ends the launch if a GPU would.
void reportOutOfBounds(Warp& warp, const Op& op, const Access& access, const Extent& extent, Address address,
                       LaneMask lanes);

/// Whether the access may be made to the region at all, unlike a store to constant memory. Reports it if not.
bool checkPermitted(Warp& warp, const Op& op, const Access& access, const Extent& extent, LaneMask lanes);

void reportMisaligned(Warp& warp, const Op& op, const Access& access, const Extent& extent, Address address,
                      LaneMask lanes, std::uint32_t alignment);

} // namespace ptxi::machine
