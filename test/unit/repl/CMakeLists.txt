ptxi_add_tests(repl USES repl)
