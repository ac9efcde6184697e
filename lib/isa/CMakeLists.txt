ptxi_add_library(isa HOT USES machine numeric)

# Nobody reads the host's exception flags. While it must keep them, GCC will not vectorise a choice between two floats.
target_compile_options(ptxi_isa PRIVATE -fno-trapping-math)
# GCC would compute the addresses of a vector load's rows in a vector too, which is slower.
set_source_files_properties(memory/avx2_load_store.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
