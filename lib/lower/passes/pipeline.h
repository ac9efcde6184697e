#pragma once

#include "lower/options.h"
#include "lower/row_pools.h"

namespace ptxi::lower {

/// The last step of lowering, for a kernel whose routines are analysed and whose constants are in place. It applies the
/// passes that `options` asks for.
void runPasses(machine::Kernel& kernel, SharedRows& rows, const Options& options);

} // namespace ptxi::lower
