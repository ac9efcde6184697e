ptxi_add_tests(ir USES ir)
