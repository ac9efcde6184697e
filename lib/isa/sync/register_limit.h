#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

/// setmaxnreg. Registers are not scarce here, so the warp only meets and tells the observers.
machine::Semantics selectRegisterLimit(const ir::Instruction& instruction);

} // namespace ptxi::isa
