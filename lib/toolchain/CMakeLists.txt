ptxi_add_library(toolchain USES arch assemble paste)
