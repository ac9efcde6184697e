find_package(PkgConfig REQUIRED)
pkg_check_modules(PTXI_CODECS REQUIRED IMPORTED_TARGET GLOBAL liblz4 libzstd)
find_package(Eigen3 REQUIRED CONFIG)

# The functions in entry_points/ are exported by the shared library that ptxi/stand_in builds.
ptxi_add_library(cuda USES assemble elf runtime LINKS PkgConfig::PTXI_CODECS ${CMAKE_DL_LIBS})
target_link_libraries(ptxi_cuda PRIVATE Eigen3::Eigen)
set_source_files_properties(blas/product.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
