ptxi_add_library(arch USES ir)
