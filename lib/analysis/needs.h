#pragma once

#include "analysis/reach.h"
#include "machine/needs.h"

namespace ptxi::analysis {

machine::Needs needsOf(const ir::Module& module, const Reach& reach);

machine::WriteSources writeSourcesOf(const ir::Module& module, const Reach& reach);

} // namespace ptxi::analysis
