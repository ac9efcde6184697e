#pragma once

#include "isa/table/form.h"

// The handlers of call and ret. Among a call's operands only registers and constants have slots, an indirect callee
// first; .param variables are found in the frame.
namespace ptxi::isa {

Semantics calling();
Semantics returning();

} // namespace ptxi::isa
