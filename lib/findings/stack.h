#pragma once

#include "findings/finding.h"

namespace ptxi::findings {

/// Whether the file comes with a compiler, the CUDA toolkit, CUTLASS, Triton or Warp, and is not the user's.
bool isLibraryFile(std::string_view path);

/// The source lines that led to a finding, through inlining and calls. The innermost comes first.
std::vector<Location> stackOf(const Finding& finding);

/// The innermost line of a stack that the user wrote, or else the outermost. Null for an empty stack.
const Location* ownLine(std::span<const Location> stack);

/// The path from the working folder, if the file lies below it. Compilers give absolute paths.
std::string nearPath(const std::string& path);

/// The place with the text of its line, if the file can be read.
std::optional<Location> withExcerpt(const Location& place);

/// The whole text of the line, if the file can be read.
std::optional<std::string_view> textOfLine(const Location& place);

} // namespace ptxi::findings
