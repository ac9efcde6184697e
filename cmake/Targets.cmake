# What every target of the project has in common.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(PTXI_CCACHE ccache)
if(PTXI_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With paths taken relative to the build folder, like builds in different folders share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_BINARY_DIR} ${PTXI_CCACHE})
endif()

# A fused multiply-add that the PTX did not ask for would change result bits.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
add_link_options(LINKER:--as-needed)
# When it optimises, GCC raises these two wrongly inside std::optional and std::string.
add_compile_options("$<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-Wno-maybe-uninitialized;-Wno-restrict>")
if(PTXI_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(PTXI_SANITIZERS)
  add_compile_options(-fsanitize=${PTXI_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PTXI_SANITIZERS})
  # At -Og, GCC 12 raises these inside its own AVX-512 headers.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
endif()

# ptxi_add_library(NAME [HOT] [USES library...] [LINKS target...])
#
# Makes the sources under the current folder the library ptxi_NAME. USES names the project's libraries that it depends
# on, LINKS other packages' targets. Only HOT libraries get the optimiser's full time in a release build,
# or any of it in a sanitized one.
function(ptxi_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg HOT "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM arg_USES PREPEND ptxi_)
  add_library(ptxi_${name} STATIC ${sources})
  target_include_directories(ptxi_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR})
  target_link_libraries(ptxi_${name} PUBLIC ${arg_USES} ${arg_LINKS})
  if(NOT arg_HOT)
    target_compile_options(ptxi_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  elseif(PTXI_SANITIZERS)
    target_compile_options(ptxi_${name} PRIVATE $<$<CONFIG:Debug>:-Og>)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12
         AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    # Otherwise GCC copies a row in halves of AVX2's vectors, and the next load of a whole vector stalls.
    target_compile_options(ptxi_${name} PRIVATE "$<$<CONFIG:Release>:-mmove-max=512;-mstore-max=512>")
  endif()
endfunction()
