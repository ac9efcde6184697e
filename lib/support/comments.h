#pragma once

#include <string>
#include <string_view>

namespace ptxi {

/// PTX or C with spaces in the place of its comments. Newlines stay, so offsets and lines hold. A `/*` that is never
/// closed begins no comment, since the text may be prose.
std::string blankComments(std::string_view text);

} // namespace ptxi
