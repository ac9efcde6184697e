ptxi_add_tests(native USES schedule)
