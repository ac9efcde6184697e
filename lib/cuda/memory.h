#pragma once

#include "cuda/code.h"
#include "runtime/context.h"

namespace ptxi::cuda {

/// A pointer in a program's hands: to the simulated device, or to the host. The two ranges never overlap.
using machine::Address;

inline Address addressOfPointer(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Whether it is in the device's range, where the host has nothing.
constexpr bool isSimulated(Address address) {
  return address >= machine::kSharedWindow && address < 2 * machine::kGlobalBase;
}

enum class MemoryKind : std::uint8_t { Pageable, Device, Pinned, Registered, Managed };

/// One side of a copy, or what is set.
struct Pitched {
  Address address = 0;
  std::uint64_t pitch = 0;
  std::uint64_t slicePitch = 0;
};

struct Extent {
  std::uint64_t width = 0; ///< In bytes.
  std::uint64_t height = 1;
  std::uint64_t depth = 1;
};

/// The memory that a program has allocated. Every function throws Failure.
class Memory {
public:
  static constexpr std::uint64_t kPitchAlignment = 512;

  explicit Memory(runtime::Context& context) : context_(context), global_(context.memory()) {}

  /// `origin` is the entry point, after which findings name the buffer.
  Address allocate(MemoryKind kind, std::uint64_t size, std::string_view origin);
  /// Device memory with aligned rows.
  Pitched allocatePitched(Extent extent, std::string_view origin);
  /// Host memory that kernels can use, for a managed variable.
  machine::Region& allocateManaged(std::string name, std::uint64_t size);
  void registerHost(Address address, std::uint64_t size);
  /// `kind` is Device for managed memory too.
  void free(MemoryKind kind, Address address);
  void freeAll();

  MemoryKind kindOf(Address address) const;
  /// Null for pageable memory, and for what has been freed.
  machine::Region* regionAt(Address address) const;
  /// Fails unless kernels can use the address.
  void requireOnDevice(Address address) const;

  /// Definedness goes with the bytes; the host's are all defined. Returns what to say if it gets undefined ones.
  std::optional<std::string> copy(Pitched to, Pitched from, Extent extent);
  /// Repeats `pattern` along each row.
  void set(Pitched to, std::span<const std::uint8_t> pattern, Extent extent);

private:
  struct Allocation {
    MemoryKind kind;
    runtime::Allocation region;
    machine::ZeroedBytes storage;
  };

  /// Where some bytes are.
  struct Place {
    std::uint8_t* bytes;
    machine::Region* region; ///< Null unless they are in device memory.
    std::uint64_t offset;
  };

  machine::Region& allocateShared(MemoryKind kind, std::string name, std::uint64_t size);
  Place locate(Pitched start, Extent extent) const;
  void define(const Place& place, std::uint64_t at, std::uint64_t size, const std::uint8_t* definedness);

  runtime::Context& context_;
  machine::GlobalMemory& global_;
  std::map<Address, Allocation> allocations_;
  std::uint64_t count_ = 0;
};

} // namespace ptxi::cuda
