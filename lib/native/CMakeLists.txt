ptxi_add_library(native USES isa)

# Xbyak is a header that encodes x86 instructions. Without it there is no native code, and kernels run more slowly.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  find_path(PTXI_XBYAK_INCLUDE_DIR xbyak/xbyak.h)
  if(PTXI_XBYAK_INCLUDE_DIR)
    target_include_directories(ptxi_native SYSTEM PRIVATE ${PTXI_XBYAK_INCLUDE_DIR})
    target_compile_definitions(ptxi_native PRIVATE PTXI_HAS_XBYAK)
  else()
    message(WARNING "Xbyak (libxbyak-dev) was not found, so this build will generate no native code.")
  endif()
endif()
