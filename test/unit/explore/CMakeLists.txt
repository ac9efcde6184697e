ptxi_add_tests(explore USES runtime)
target_sources(explore_test PRIVATE ../runtime/kernel_run.cpp)
