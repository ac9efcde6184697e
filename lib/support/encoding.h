#pragma once

#include <string>
#include <string_view>

namespace ptxi {

/// A file as an editor or a shell saved it, as UTF-8 with '\n' line ends. It takes UTF-8 and UTF-16 of either byte
/// order, with or without a byte order mark, CRLF and lone CR, and drops trailing NULs and a DOS end-of-file mark.
/// Other bytes pass unchanged, so a comment in an old code page does no harm; the result need not be valid UTF-8.
std::string decodeText(std::string bytes);

/// For the first line of UTF-8 that is read line by line.
std::string_view withoutByteOrderMark(std::string_view text);

} // namespace ptxi
