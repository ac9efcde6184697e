ptxi_add_library(session USES schedule check)
