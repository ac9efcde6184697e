#pragma once

#include "machine/op.h"

// Native code knows nothing of undefined values. Where they are tracked, it is entered through these.
namespace ptxi::lower {

/// A run's generated handler, and what it reads and writes.
struct NativeRun {
  bool movesVariables() const { return !loaded.empty() || !stored.empty(); }

  machine::Handler handler = nullptr;
  /// Rows of the frame.
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
  /// Variables, whose definedness lies beside their bytes.
  std::vector<machine::Slot> loaded;
  std::vector<machine::Slot> stored;
};

// These are native::Assembler::Closure, with a NativeRun as their context.

/// For Op::nativeIfDefined.
const machine::Op* enterIfDefined(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const void* run);
/// For Op::inBasicBlock, if the run moves variables. If it would load an undefined value, it taints the frame instead,
/// and returns `op`.
const machine::Op* enterWithVariables(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const void* run);

} // namespace ptxi::lower
