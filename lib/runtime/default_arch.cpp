#include "runtime/default_arch.h"

namespace ptxi::runtime {

const arch::Arch& defaultArchFor(const ir::Module& module) { return arch::archFor(module.target); }

const arch::Arch& defaultArchForProgram(std::optional<unsigned> newestSm) {
  return newestSm ? arch::archFor({static_cast<std::uint16_t>(*newestSm), 'a'}) : arch::defaultArch();
}

} // namespace ptxi::runtime
