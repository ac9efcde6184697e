ptxi_add_tests(isa USES assemble)
