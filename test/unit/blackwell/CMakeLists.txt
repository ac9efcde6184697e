ptxi_add_tests(blackwell USES runtime)
