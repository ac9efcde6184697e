#pragma once

#include "ptxi/commands/command.h"

namespace ptxi::cli {

/// What `ptxi NAME --help` prints.
std::string helpFor(const Subcommand& subcommand);

} // namespace ptxi::cli
