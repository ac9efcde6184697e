ptxi_add_tests(machine USES machine)
