ptxi_add_library(lower HOT USES analysis native)
