ptxi_add_tests(analysis USES analysis)
