#include "cuda/objects/pools.h"

#include "machine/memory/address.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

/// An H200 grows a pool by this much at a time.
constexpr std::uint64_t kPoolChunkBytes = 32 << 20;

} // namespace

void Usage::add(std::uint64_t bytes) {
  used += bytes;
  reserved = std::max(reserved, machine::alignUp(used, kPoolChunkBytes));
  mostUsed = std::max(mostUsed, used);
  mostReserved = std::max(mostReserved, reserved);
}

void Usage::trim(std::uint64_t keep) {
  reserved = machine::alignUp(std::max(used, std::min(keep, reserved)), kPoolChunkBytes);
}

void Pools::releaseToThresholds() {
  for (auto& entry : *this)
    entry.second.usage.trim(entry.second.settings.back());
}

} // namespace ptxi::cuda
