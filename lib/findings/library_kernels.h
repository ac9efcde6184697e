#pragma once

#include "findings/finding.h"

namespace ptxi::findings {

/// Some kernels of Thrust and CUB break PTX's rules in ways that change no result, and that their users cannot mend. In
/// those kernels, the findings of each such kind become one warning that says so. All other findings stay as they are.
void excuseLibraryKernel(std::vector<Finding>& findings);

} // namespace ptxi::findings
