#pragma once

#include "machine/code.h"

#include <optional>

// Compilers pass arguments and results in .param variables. The lanes of one that is a word or a double word lie like
// those of a row, so native code can move it like a register.
namespace ptxi::lower {

/// An ld.param or st.param of a whole variable of the frame.
struct ParameterMove {
  machine::Slot from;
  machine::Slot to;
};

/// The variable's slot is in Bank::Locals, with a Slot::row beyond those of the routine.
std::optional<ParameterMove> parameterMoveOf(const machine::Routine& routine, const machine::Op& op);

} // namespace ptxi::lower
