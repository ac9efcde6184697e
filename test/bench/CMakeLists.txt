# Built and run by `./dev bench`.
add_executable(bench EXCLUDE_FROM_ALL bench.cpp native.cpp pocl.cpp triton.cpp workloads.cpp)
target_link_libraries(bench PRIVATE ptxi_runtime)
target_compile_definitions(bench PRIVATE PTXI_BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
# A native loop that straddles a cache line can take twice as long, which would flatter the interpreter.
set_source_files_properties(native.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize;-falign-loops=64")

# PoCL's column needs the packages pocl-opencl-icd and ocl-icd-opencl-dev.
find_package(OpenCL QUIET)
if(OpenCL_FOUND AND EXISTS ${OpenCL_INCLUDE_DIR}/CL/opencl.hpp)
  target_link_libraries(bench PRIVATE OpenCL::OpenCL)
  target_compile_definitions(bench PRIVATE PTXI_HAS_OPENCL)
endif()
