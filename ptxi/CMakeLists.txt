# All but main.cpp is a library, so that the CUDA stand-ins can take options and show findings as the commands do.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main\\.cpp|stand_in/[^/]*)$")
add_library(ptxi_cli STATIC ${sources})
file(RELATIVE_PATH stand_in_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ptxi)
target_compile_definitions(ptxi_cli PUBLIC PTXI_VERSION="${PROJECT_VERSION}" PTXI_STAND_IN_FOLDER="${stand_in_folder}")
target_compile_options(ptxi_cli PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(ptxi_cli PUBLIC
  ptxi_assemble
  ptxi_gpu
  ptxi_launch
  ptxi_repl
  ptxi_toolchain
  ptxi_trace
  PkgConfig::libedit
)

add_executable(ptxi main.cpp)
target_link_libraries(ptxi PRIVATE ptxi_cli)
set_target_properties(ptxi PROPERTIES EXPORT_NAME cli)
add_executable(ptxi::cli ALIAS ptxi)

add_subdirectory(stand_in)
add_dependencies(ptxi ptxi_stand_in)
