find_package(PkgConfig REQUIRED)
pkg_check_modules(PTXI_CODECS REQUIRED IMPORTED_TARGET GLOBAL liblz4 libzstd)

# The functions in entry_points/ are exported by the shared library that ptxi/stand_in builds.
ptxi_add_library(cuda USES assemble elf runtime LINKS PkgConfig::PTXI_CODECS ${CMAKE_DL_LIBS})
