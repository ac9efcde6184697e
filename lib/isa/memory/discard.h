#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

/// discard is a weak store of 128 undefined bytes. The bytes keep their values here, and lose their definedness.
machine::Semantics selectDiscard(const ir::Instruction& instruction);

} // namespace ptxi::isa
