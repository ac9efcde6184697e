ptxi_add_library(findings USES ir)
