ptxi_add_library(runtime USES explore check trace)
