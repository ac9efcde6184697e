ptxi_add_library(analysis HOT USES assemble isa)
