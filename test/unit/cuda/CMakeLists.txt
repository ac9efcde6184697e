ptxi_add_tests(cuda USES cuda)
