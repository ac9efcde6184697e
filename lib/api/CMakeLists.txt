# The one library that users link. It is shared and exports only ptxi.h, so that they need none of our dependencies,
# and a program with an LLVM of its own does not meet ours.
add_library(ptxi_api SHARED buffer.cpp device.cpp messages.cpp module.cpp paste.cpp traces.cpp)
add_library(ptxi::ptxi ALIAS ptxi_api)
target_include_directories(ptxi_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(ptxi_api INTERFACE cxx_std_17)
target_link_libraries(ptxi_api PRIVATE ptxi_report ptxi_repl ptxi_toolchain ptxi_trace)
target_link_options(ptxi_api PRIVATE LINKER:--exclude-libs,ALL)
# The soname counts the changes to the layout of the header's structs.
set_target_properties(ptxi_api PROPERTIES OUTPUT_NAME ptxi EXPORT_NAME ptxi SOVERSION 1)
