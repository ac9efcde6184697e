ptxi_add_tests(elf USES elf support)
