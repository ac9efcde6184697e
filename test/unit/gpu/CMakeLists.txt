ptxi_add_tests(gpu USES gpu assemble)
