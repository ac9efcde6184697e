#pragma once

#include "isa/table/form.h"

// The handlers of ld and st, whose flags are a machine::Access. Each handles its own common case, and passes
// every other case on to a more general handler.
namespace ptxi::isa {

machine::Handler loadHandler(const Instruction& instruction);
machine::Handler storeHandler(const Instruction& instruction);

/// For Semantics::refine: puts wide_load_store.h or machine/memory/quarters.h in front, where they suit.
machine::Handler refineLoad(const machine::Op& op, bool instrumented);
machine::Handler refineStore(const machine::Op& op, bool instrumented);

} // namespace ptxi::isa
