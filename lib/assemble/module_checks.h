#pragma once

#include "assemble/builder.h"

namespace ptxi::assemble {

/// What can be judged only of a whole module: that its functions are defined, and that its variables fit.
/// In a dump of several, it looks at the latest.
void checkModule(ModuleBuilder& module);

/// Throws a Fault, with the name and then `complaint`, if a function from that index on uses one without a body.
void requireDefinitions(const ModuleBuilder& module, std::size_t firstFunction, std::string_view complaint);

/// The oldest version, from kNewestWholeVersion on, that has all of its instructions.
ir::Version versionOfSnippet(const ir::Module& module, ir::Target target);

} // namespace ptxi::assemble
