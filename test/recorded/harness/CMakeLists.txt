ptxi_add_library(recording USES assemble gpu runtime)
