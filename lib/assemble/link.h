#pragma once

#include "assemble/builder.h"

namespace ptxi::assemble {

/// Makes one module of several that were read one after another: each name that is not internal gets one definition,
/// which all uses then refer to. The other declarations and definitions of it are dropped. Throws a Fault.
void link(ModuleBuilder& module);

} // namespace ptxi::assemble
