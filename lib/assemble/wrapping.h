#pragma once

// What editors, web pages, preprocessors and cuobjdump put around PTX. support/encoding.h sees to the bytes.

#include "support/diagnostic.h"

namespace ptxi::assemble {

struct Unwrapped {
  /// All that is not PTX has become spaces, so offsets hold, and places are still shown in the user's own text.
  std::shared_ptr<const SourceFile> source;
  /// It is a dump or a page, where each `.version` begins a new module.
  bool severalModules = false;
  bool isDump = false;
  std::vector<Diagnostic> notes;
};

Unwrapped unwrap(std::shared_ptr<const SourceFile> source);

/// For text that failed to assemble: what it seems to be instead of plain PTX, and what to do. May be empty.
Note adviseOnForeignText(std::string_view whole);

} // namespace ptxi::assemble
