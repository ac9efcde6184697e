#include "native/assembler.h"

#if defined(PTXI_HAS_XBYAK)
#include "native/x86/x86_assembler.h"
#endif

namespace ptxi::native {

std::unique_ptr<Assembler> Assembler::forHost() {
#if defined(PTXI_HAS_XBYAK)
  if (useAvx2())
    return useAvx512() ? makeAvx512Assembler() : makeAvx2Assembler();
#endif
  return nullptr;
}

} // namespace ptxi::native
