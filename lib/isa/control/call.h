#pragma once

#include "isa/table/form.h"
#include "machine/warp/warp.h"

// The handlers of call and ret. Among a call's operands only registers and constants have slots, an indirect callee
// first; .param variables are found in the frame.
namespace ptxi::isa {

const machine::Op* callFunction(machine::Warp& warp, const machine::Op& op, LaneMask lanes);
Semantics returning();

} // namespace ptxi::isa
