#pragma once

#include "cuda/objects/pools.h"
#include "cuda/objects/virtual_memory.h"

#include <set>

namespace ptxi::cuda {

using runtime::addressOfPointer;
using runtime::Extent;
using runtime::isSimulated;
using runtime::Pitched;

enum class MemoryKind : std::uint8_t { Pageable, Device, Pinned, Registered, Managed };

/// What a program has said of where managed memory should be. It changes no result.
struct Advice {
  bool readMostly = false;
  MemoryLocation preferred;
  MemoryLocation lastPrefetch;
  bool accessedByDevice = false;
  bool accessedByHost = false;
};

/// Memory that a program has allocated or registered.
struct Allocated {
  MemoryKind kind = MemoryKind::Device;
  /// The context with which it ends; 0 if it belongs to a pool or a module.
  Handle context = 0;
  Handle pool = 0;
  unsigned flags = 0;
  Advice advice;
  bool synchronousCopies = false;

  /// Memory that the host shares is in one of these two.
  std::unique_ptr<runtime::WatchedMemory> watched;
  machine::ZeroedBytes storage;
  runtime::Allocation region;
};

/// The memory that a program has allocated. Every function throws Failure.
class Memory {
public:
  static constexpr std::uint64_t kPitchAlignment = 512;

  Memory(runtime::Context& context, bool watchesHost)
      : context_(context), virtual_(context), watchesHost_(watchesHost) {}

  Pools& pools() { return pools_; }
  VirtualMemory& virtualMemory() { return virtual_; }
  std::uint64_t totalBytes() const { return context_.memory().limit(); }
  std::uint64_t freeBytes() const;

  /// `origin` is the entry point, after which findings name the buffer.
  Address allocate(MemoryKind kind, std::uint64_t size, std::string_view origin);
  Address allocateFromPool(Handle handle, std::uint64_t size, std::string_view origin);
  /// Device memory with aligned rows.
  Pitched allocatePitched(Extent extent, std::string_view origin);
  /// Host memory that kernels can use, for a managed variable.
  machine::Region& allocateManaged(std::string name, std::uint64_t size);
  /// Device memory whose bytes are the caller's, which must outlive it.
  Address borrow(std::string name, std::span<std::uint8_t> bytes, bool defined);
  void registerHost(Address address, std::uint64_t size);
  /// The name of the next allocation from that entry point.
  std::string nextName(std::string_view origin);

  /// `kind` is Device for managed memory too.
  void free(MemoryKind kind, Address address);
  /// Takes device memory from the program, for a stream to free when it drops the result.
  std::shared_ptr<Allocated> detach(Address address);
  void freeAllOf(Handle context);
  /// Those that the program has yet to free: of one context, or of all.
  std::vector<const machine::Region*> unfreed(std::optional<Handle> context) const;

  MemoryKind kindOf(Address address) const;
  /// Null for pageable memory, and for what has been freed.
  machine::Region* regionAt(Address address) const;
  /// Null also for variables, and for the memory of graphs and mappings.
  Allocated* allocatedAt(Address address);
  /// Fails unless kernels can use the address.
  void requireOnDevice(Address address) const;
  /// Fails where CUDA would refuse to copy or fill the block.
  void requireTransferable(const runtime::Block& block) const;

private:
  Allocated& add(Allocated allocated);
  Allocated makeShared(MemoryKind kind, std::string name, std::uint64_t size, bool watched);
  Allocated take(MemoryKind kind, Address address);

  runtime::Context& context_;
  Pools pools_;
  VirtualMemory virtual_;
  bool watchesHost_;
  std::map<Address, Allocated> allocations_;
  /// A pool keeps such memory, so CUDA does not refuse a copy from it.
  std::set<Address> freedInStreams_;
  std::uint64_t count_ = 0;
};

} // namespace ptxi::cuda
