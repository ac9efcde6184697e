ptxi_add_library(support HOT LINKS ptxi_llvm ${CMAKE_DL_LIBS})
