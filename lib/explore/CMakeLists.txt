ptxi_add_library(explore HOT USES schedule)
