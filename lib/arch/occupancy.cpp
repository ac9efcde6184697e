#include "arch/occupancy.h"

#include "support/lane_mask.h"

#include <algorithm>

namespace ptxi::arch {

std::uint32_t sharedBytesPerMultiprocessor(const Arch& arch) {
  return std::max(arch.maxSharedBytesPerMultiprocessor, arch.maxSharedBytes + arch.reservedSharedBytes);
}

std::uint32_t occupancy(const Arch& arch, BlockNeeds needs) {
  const std::uint64_t warps = std::max<std::uint64_t>((needs.threads + kWarpSize - 1) / kWarpSize, 1);
  const std::uint64_t unit = arch.target.sm >= 80 ? 128 : 256; // Shared memory is handed out in whole units.
  const auto unitsFor = [&](std::uint64_t bytes) { return (bytes + unit - 1) / unit; };
  const std::uint64_t shared = std::max<std::uint64_t>(unitsFor(needs.sharedBytes + arch.reservedSharedBytes), 1);
  return std::min<std::uint64_t>({arch.maxBlocksPerMultiprocessor, arch.maxThreadsPerMultiprocessor / kWarpSize / warps,
                                  unitsFor(sharedBytesPerMultiprocessor(arch)) / shared});
}

std::uint64_t residentBlocks(const Arch& arch, BlockNeeds needs) {
  return std::uint64_t{arch.multiprocessors} * occupancy(arch, needs);
}

} // namespace ptxi::arch
