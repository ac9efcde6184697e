#pragma once

#include "findings/finding.h"

namespace ptxi::cli {

/// For PTX that the user never saw: the finding at its line of CUDA C++, with the instruction in a note. As
/// `toDiagnostic` gives it, if there is no line information.
Diagnostic atSourceLine(const findings::Finding& finding);

} // namespace ptxi::cli
