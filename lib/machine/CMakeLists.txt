ptxi_add_library(machine HOT USES arch findings)
# This lets the compiler vectorise `floor`.
set_source_files_properties(texture/taps.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
