#include "cuda/objects/graph_memory.h"

namespace ptxi::cuda {

using Change = runtime::Lifetime::Change;

runtime::Lifetime GraphMemory::allocation(std::uint64_t size, std::string_view origin) {
  require(size != 0);
  require(size <= memory_.totalBytes(), Code::OutOfMemory);
  const std::uint64_t reserved = machine::alignUp(size, VirtualMemory::kGranularity);
  const Address address = memory_.virtualMemory().reserve(reserved);
  const std::shared_ptr<Range> range(new Range{address, size}, [this, reserved](const Range* last) {
    known_.erase(last->address);
    memory_.virtualMemory().unreserve(last->address, reserved);
    delete last;
  });
  known_[address] = range;
  return {Change::Allocate, address, size, [this, range, name = memory_.nextName(origin), site = CallSite::here()] {
            range->region.reset();
            range->region = context_.allocate({.name = name, .size = range->size, .base = range->address});
            range->region->allocatedBy = site;
          }};
}

runtime::Lifetime GraphMemory::freeing(Address address) {
  if (!has(address))
    throw Failure{Code::InvalidValue, "a graph can free only what a graph allocates"};
  const std::shared_ptr<Range> range = known_[address].lock();
  return {Change::Free, address, range->size, [range, site = CallSite::here()] {
            if (range->region)
              range->region->freedBy = site;
            range->region.reset();
          }};
}

void GraphMemory::noteIssued(const runtime::Lifetime& lifetime) {
  if (lifetime.change == Change::Free)
    usage.used -= live_.erase(lifetime.address) * lifetime.size;
  else if (live_.emplace(lifetime.address, known_[lifetime.address].lock()).second)
    usage.add(lifetime.size);
}

} // namespace ptxi::cuda
