ptxi_add_tests(lower USES schedule)
