ptxi_add_library(gpu USES schedule trace LINKS ${CMAKE_DL_LIBS})
