ptxi_add_library(toolchain USES analysis paste)
