#pragma once

#include "isa/memory/reduction.h"
#include "machine/op.h"

namespace ptxi::isa {

/// Op::data of atom and red.
struct AtomicShape {
  Reduction reduction;
  unsigned elementBytes = 0;
  /// Those of a vector; or the two halves of a .b128, which are compared as one.
  unsigned elements = 1;
  bool returnsOld = false;
  /// Does the whole operation at once.
  machine::Handler direct = nullptr;
};

/// The handler of an atomic that may be in global memory, where other host threads may be at work.
const machine::Op* atomicInAnyTeam(machine::Warp& warp, const machine::Op& op, LaneMask lanes);

/// Whether an atom or red can wait in an UpdateQueue: it orders nothing, and nobody reads its result.
bool canBeQueued(const machine::Op& op);

} // namespace ptxi::isa
