cmake_minimum_required(VERSION 3.22)
# C is enabled for LLVM's package configuration, which runs C checks.
project(ptxi VERSION 0.1.0 DESCRIPTION "A PTX assembler and warp-accurate interpreter" LANGUAGES C CXX)

option(PTXI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PTXI_INSTALL "Add the install rules and the package" ${PROJECT_IS_TOP_LEVEL})
option(PTXI_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(PTXI_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(PTXI_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Platform.cmake)
include(cmake/Dependencies.cmake)
include(cmake/GoldenTest.cmake)
include(cmake/Targets.cmake)

add_subdirectory(grammar)
add_subdirectory(lib)
add_subdirectory(ptxi)
if(PTXI_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(PTXI_INSTALL)
  include(cmake/Package.cmake)
endif()
if(PTXI_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
