ptxi_add_library(check HOT USES analysis)
