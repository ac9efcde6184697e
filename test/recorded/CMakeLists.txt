add_subdirectory(harness)
ptxi_add_tests(recorded USES recording)
add_test(NAME recorded.without-passes COMMAND recorded_test --gtest_filter=Files/*)
set_tests_properties(recorded.without-passes PROPERTIES ENVIRONMENT PTXI_PASSES=none TIMEOUT 600)
