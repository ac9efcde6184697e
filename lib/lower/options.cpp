#include "lower/options.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cstdlib>

namespace ptxi::lower {

Passes Passes::parse(std::string_view text) {
  if (text == "all")
    return all();
  Passes passes = none();
  if (text == "none")
    return passes;
  for (const std::string_view name : llvm::split(text, ',')) {
    const auto* found = std::ranges::find(kPassNames, name);
    if (found == kPassNames.end())
      throw Error(Status::Invalid, concat("PTXI_PASSES names the unknown pass ", quote(name),
                                          "; write all, none, or some of ", llvm::join(kPassNames, ",")));
    passes = passes.with(static_cast<Pass>(found - kPassNames.begin()));
  }
  return passes;
}

Passes Passes::fromEnvironment() {
  static const Passes passes = [] {
    const char* text = std::getenv("PTXI_PASSES");
    return text != nullptr && *text != '\0' ? parse(text) : all();
  }();
  return passes;
}

} // namespace ptxi::lower
