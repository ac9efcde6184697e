ptxi_add_tests(arch USES arch)
