find_package(Threads REQUIRED)
find_package(pegtl 3.2 REQUIRED CONFIG)
find_package(nlohmann_json 3.10 REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

# Debian keeps LLVM's package files off CMake's search path; llvm-config knows where they are.
find_program(PTXI_LLVM_CONFIG llvm-config)
if(PTXI_LLVM_CONFIG)
  execute_process(COMMAND ${PTXI_LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_hint})
ptxi_require_version(LLVM ${LLVM_PACKAGE_VERSION} 14 "Set LLVM_DIR to the lib/cmake/llvm folder of a newer one.")

# The static components: loading the shared libLLVM would add 20 ms to every start.
add_library(ptxi_llvm INTERFACE)
target_include_directories(ptxi_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(ptxi_llvm INTERFACE LLVMSupport LLVMDemangle)
