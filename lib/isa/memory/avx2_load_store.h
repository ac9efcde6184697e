#pragma once

#include "isa/table/form.h"

// The handlers of ld and st for hosts with AVX2. They leave all but their common cases to Semantics::handler.
namespace ptxi::isa {

/// Null if the host or the op has none. `instrumented` is as for Semantics::refine.
machine::Handler avx2AccessHandler(const machine::Op& op, bool instrumented);

} // namespace ptxi::isa
