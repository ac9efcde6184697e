#pragma once

#include "support/setting.h"

namespace ptxi::cli {

/// The command line's Cures.
std::string_view cureByOption(Setting setting);

} // namespace ptxi::cli
