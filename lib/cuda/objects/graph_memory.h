#pragma once

#include "cuda/memory.h"

namespace ptxi::cuda {

/// The memory that nodes of graphs allocate. It has its address from when the node is made, and its bytes only between
/// the runs of that node and of a free. Every function throws Failure.
class GraphMemory {
public:
  GraphMemory(runtime::Context& context, Memory& memory) : context_(context), memory_(memory) {}

  /// As the commands that have been issued leave it.
  Usage usage;

  runtime::Lifetime allocation(std::uint64_t size, std::string_view origin);
  runtime::Lifetime freeing(Address address);
  /// Whether an allocation starts there.
  bool has(Address address) const { return known_.contains(address); }
  bool isLive(Address address) const { return live_.contains(address); }
  /// Says that the command has been issued.
  void noteIssued(const runtime::Lifetime& lifetime);

private:
  struct Range {
    Address address = 0;
    std::uint64_t size = 0;
    runtime::Allocation region;
  };

  runtime::Context& context_;
  Memory& memory_;
  std::map<Address, std::weak_ptr<Range>> known_;
  std::map<Address, std::shared_ptr<Range>> live_;
};

} // namespace ptxi::cuda
