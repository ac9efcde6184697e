#pragma once

#include "launch/files/json_value.h"
#include "launch/spec.h"

namespace ptxi::launch {

/// Throws Error.
Spec readLaunchFile(const std::string& path);
/// The same for a file that is already parsed. Its paths start from `folder`.
Spec readLaunch(const JsonValue& document, const std::string& folder);

/// A number, or a list of one to three.
ir::Dim3 readExtent(const JsonValue& value);

} // namespace ptxi::launch
