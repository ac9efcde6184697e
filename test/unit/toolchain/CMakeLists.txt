ptxi_add_tests(toolchain USES toolchain)
