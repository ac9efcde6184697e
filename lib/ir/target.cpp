#include "ir/target.h"

#include "support/text.h"

namespace ptxi::ir {

std::string versionName(Version version) { return concat(version / 10, '.', version % 10); }

std::string targetName(Target target) {
  return concat("sm_", target.sm, target.suffix != 0 ? concat(target.suffix) : "");
}

} // namespace ptxi::ir
