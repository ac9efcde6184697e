# Built and run by `./dev bench`.
add_executable(bench EXCLUDE_FROM_ALL bench.cpp native.cpp)
target_link_libraries(bench PRIVATE ptxi_runtime)
target_compile_definitions(bench PRIVATE PTXI_BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
# A native loop that straddles a cache line can take twice as long, which would flatter the interpreter.
target_compile_options(bench PRIVATE -O2 -fno-tree-vectorize -falign-loops=64)
