ptxi_add_library(machine HOT USES arch findings)
