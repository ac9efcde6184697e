ptxi_add_library(runtime USES schedule check trace)
