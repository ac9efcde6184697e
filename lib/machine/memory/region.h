#pragma once

#include "arch/arch.h"
#include "ir/module.h"
#include "machine/memory/address.h"
#include "support/call_site.h"

#include <atomic>
#include <cstdlib>

namespace ptxi::machine {

struct Block;

/// Zeroed bytes whose pages cost nothing until they are touched.
class ZeroedBytes {
public:
  ZeroedBytes() = default;
  /// Throws Error if the host has no room.
  explicit ZeroedBytes(std::size_t size);

  std::uint8_t* get() const { return bytes_.get(); }

private:
  struct Release {
    std::size_t size;
    void operator()(std::uint8_t* bytes) const;
  };
  std::unique_ptr<std::uint8_t, Release> bytes_;
};

/// Gives memory that nothing has written the content that the rules choose. `salt` varies a random fill.
void fillUndefined(std::span<std::uint8_t> bytes, arch::UndefinedFill fill, std::uint64_t salt);

/// One variable or allocation: the unit of bounds checking.
struct Region {
  enum class Kind : std::uint8_t {
    Buffer,    ///< Allocated by the host.
    Variable,  ///< Declared in the module; also a kernel's parameters and dynamic shared memory.
    Heap,      ///< From the device's malloc.
    Condition, ///< The value that a graph's conditional node tests.
  };

  /// The generic address. For a local variable, the distance from its frame's base.
  Address base = 0;
  /// The bytes that may be accessed; none once it is freed.
  std::uint64_t size = 0;
  /// Null for a local variable, whose bytes are in a frame.
  std::uint8_t* bytes = nullptr;
  /// For each byte, which bits are defined. Null while all are.
  std::atomic<std::uint8_t*> defined = nullptr;
  /// Whether a kernel has stored to it.
  std::atomic<bool> written = false;

  ir::Space space = ir::Space::Global;
  Kind kind = Kind::Buffer;
  bool freed = false;
  /// For a mapping that kernels may only read.
  bool readOnly = false;
  /// Unique among the regions of one GlobalMemory; dense among the shared regions of one block.
  std::uint32_t id = 0;
  std::uint64_t allocatedSize = 0;
  std::string name;
  /// For shared memory, the block that has it.
  Block* block = nullptr;
  /// For heap memory, the calls of malloc and free.
  Location allocatedAt;
  Location freedAt;
  /// For the buffers of a CUDA program, the host's calls.
  std::shared_ptr<const CallSite> allocatedBy;
  std::shared_ptr<const CallSite> freedBy;

  /// In the kernel or in the host's code. The line is 0 where it is not known.
  Location whereAllocated() const { return allocatedBy ? allocatedBy->place().location : allocatedAt; }
  Location whereFreed() const { return freedBy ? freedBy->place().location : freedAt; }

  std::span<std::uint8_t> contents() const { return {bytes, size}; }
  /// "shared variable 'tile'", "buffer 'x'".
  std::string describe() const;
};

} // namespace ptxi::machine
