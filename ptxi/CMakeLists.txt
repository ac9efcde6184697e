# All but main.cpp is a library, so that the CUDA stand-ins can take options and show findings as the commands do.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main\\.cpp|(loader|stand_in)/[^/]*)$")
add_library(ptxi_cli STATIC ${sources})
file(RELATIVE_PATH stand_in_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ptxi)
target_compile_definitions(ptxi_cli PUBLIC PTXI_VERSION="${PROJECT_VERSION}" PTXI_STAND_IN_FOLDER="${stand_in_folder}")
target_compile_options(ptxi_cli PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(ptxi_cli PUBLIC
  ptxi_assemble
  ptxi_gpu
  ptxi_launch
  ptxi_repl
  ptxi_report
  ptxi_toolchain
  ptxi_trace
  PkgConfig::libedit
)

# The examples of `ptxi explain` are built in, as one string. An empty line ends each.
file(GLOB example_files CONFIGURE_DEPENDS explain/examples/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example_files})
set(examples "")
foreach(file IN LISTS example_files)
  file(READ ${file} text)
  string(APPEND examples "R\"example(\n${text}\n)example\"\n")
endforeach()
file(CONFIGURE OUTPUT generated/explain/examples.inc CONTENT "@examples@" @ONLY)
target_include_directories(ptxi_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(ptxi main.cpp)
target_link_libraries(ptxi PRIVATE ptxi_cli)
set_target_properties(ptxi PROPERTIES EXPORT_NAME cli)
add_executable(ptxi::cli ALIAS ptxi)

# Binding to the shared C++ library takes a fifth of a small run.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" PTXI_HAS_STATIC_CXX_LIBRARY)
if(PTXI_HAS_STATIC_CXX_LIBRARY AND NOT PTXI_SANITIZERS)
  target_link_options(ptxi PRIVATE -static-libstdc++ -static-libgcc)
endif()

add_subdirectory(loader)
add_subdirectory(stand_in)
add_dependencies(ptxi ptxi_loader ptxi_stand_in)

# A sanitized stand-in needs ASan in the programs that load it, and ASan needs the C++ library beside it.
if(PTXI_SANITIZERS MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_compile_definitions(ptxi_cli PRIVATE PTXI_SANITIZER_LIBRARIES="${asan}:libstdc++.so.6")
elseif(PTXI_SANITIZERS)
  set(PTXI_STAND_IN_UNUSABLE ON PARENT_SCOPE)
endif()
