#pragma once

// Copies and fills of up to three dimensions, between the host's memory and the device's.

#include "machine/memory/global_memory.h"
#include "support/diagnostic.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::runtime {

/// A pointer in a program's hands: to the simulated device, or to the host. The two never overlap.
using machine::Address;

inline Address addressOfPointer(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Whether it is in one of the device's ranges, where the host has nothing.
constexpr bool isSimulated(Address address) {
  return (address >= machine::kGlobalBase && address < machine::kGlobalEnd) ||
         machine::spaceOf(address) != ir::Space::Global;
}

struct Pitched {
  Address address = 0;
  std::uint64_t pitch = 0;
  std::uint64_t slicePitch = 0;
};

struct Extent {
  std::uint64_t width = 0; ///< In bytes.
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  bool operator==(const Extent&) const = default;
};

/// Rows of bytes: one side of a copy, or what is filled.
struct Block {
  Pitched start;
  Extent extent;

  /// The distance from the first byte to the end of the last row. It saturates far above any real size.
  std::uint64_t span() const;
  /// Visits the distance of each row from the start.
  void forEachRow(llvm::function_ref<void(std::uint64_t offset)> visit) const;
};

/// A block that is not within one live allocation.
struct BadBlock {
  std::string reason;
  /// The allocation that it was in, if that has been freed.
  const machine::Region* freed = nullptr;
};

/// Where the first byte of a block is.
struct Place {
  std::uint8_t* bytes = nullptr;
  machine::Region* region = nullptr; ///< Null unless the block is in device memory.
  std::uint64_t offset = 0;
};

/// Any address of the host passes, since nothing says where its objects end. Throws BadBlock.
Place locate(const machine::GlobalMemory& memory, const Block& block);

/// Definedness goes with the bytes, and the host's are all defined. Returns the address of the first long stretch of
/// undefined bytes that the host gets. Throws BadBlock.
std::optional<Address> copy(machine::GlobalMemory& memory, Pitched to, Pitched from, Extent extent);

/// Repeats `pattern` along each row. Throws BadBlock.
void fill(machine::GlobalMemory& memory, const Block& to, std::span<const std::uint8_t> pattern);

} // namespace ptxi::runtime
