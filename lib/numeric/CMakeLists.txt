ptxi_add_library(numeric HOT USES support)
# This lets the compiler vectorise `floor` and `trunc`.
set_source_files_properties(scaled_sum.cpp texel_filter.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
# These include the same headers, each with its own width of vectors.
set_source_files_properties(packed/sum_in_doubles.cpp packed/sum_with_avx2.cpp packed/sum_with_avx512.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
