#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

/// For an ld or st that names a parameter of one word or double word, whose lanes lie like those of a row. Null for any
/// other op. `instrumented` is as for Semantics::refine.
machine::Handler wholeVariableHandler(const machine::Op& op, bool instrumented);

} // namespace ptxi::isa
