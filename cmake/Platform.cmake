# Refuses systems and compilers that cannot build ptxi, before they fail in the middle of it.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "ptxi needs Linux, not ${CMAKE_SYSTEM_NAME}. On Windows, build it under WSL.")
endif()
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR CMAKE_CXX_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  message(FATAL_ERROR "ptxi needs a 64-bit little-endian processor, not ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

# ptxi_require_version(WHAT FOUND OLDEST CURE)
function(ptxi_require_version what found oldest cure)
  if(found VERSION_LESS oldest)
    message(FATAL_ERROR "ptxi needs ${what} ${oldest} or later, but this is ${what} ${found}. ${cure}")
  endif()
endfunction()

set(cure "Set CXX to a newer compiler, and delete the build folder.")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  ptxi_require_version(GCC ${CMAKE_CXX_COMPILER_VERSION} 11 "${cure}")
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  ptxi_require_version(Clang ${CMAKE_CXX_COMPILER_VERSION} 14 "${cure}")
else()
  message(FATAL_ERROR "ptxi needs GCC or Clang, not ${CMAKE_CXX_COMPILER_ID}.")
endif()
