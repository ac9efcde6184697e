ptxi_add_tests(check USES check runtime assemble)
