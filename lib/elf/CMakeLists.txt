# It uses only the standard library, since ptxi/loader compiles it in too.
ptxi_add_library(elf)
