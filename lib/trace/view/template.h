#pragma once

#include <string_view>

namespace ptxi::trace {

/// assets/page.html, with the style sheet and the scripts in their places.
std::string_view pageTemplate();

} // namespace ptxi::trace
