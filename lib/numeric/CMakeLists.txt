ptxi_add_library(numeric HOT USES support)
# This lets the compiler vectorise `floor`.
set_source_files_properties(texel_filter.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
