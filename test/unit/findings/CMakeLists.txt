ptxi_add_tests(findings USES findings)
