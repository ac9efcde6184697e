#pragma once

#include "machine/grid.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::analysis {

/// Where in global memory one instruction of a launch may reach, unless an index of it is wild.
struct BufferUse {
  const machine::Op* op = nullptr;
  /// Some address comes from memory or from a call.
  bool anywhere = false;
  /// The regions that the launch's arguments lead it to.
  llvm::SmallVector<const machine::Region*, 2> regions;
  /// The global variables that it names, by index in Module::variables.
  llvm::SmallVector<std::uint32_t, 1> variables;

  bool mayTouch(const machine::Region& region) const;
  bool mayMeet(const BufferUse& other) const;
};

/// One for each instruction that may access global memory. It takes a few passes over the kernel, so only a large
/// launch should ask.
std::vector<BufferUse> bufferUsesOf(const machine::Grid& grid);

/// The regions that the aligned 64-bit word at `offset` in a parameter may point into.
llvm::SmallVector<const machine::Region*, 2> regionsOfArgument(const machine::Grid& grid, std::size_t parameter,
                                                               std::uint64_t offset);

} // namespace ptxi::analysis
