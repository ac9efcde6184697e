# The extension module of the Python package. In a wheel, all else that ptxi installs goes to ptxi/_prefix.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(ptxi_python NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(ptxi_python PRIVATE ptxi_api)
set(package ${CMAKE_CURRENT_BINARY_DIR}/ptxi)
set_target_properties(ptxi_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH "$ORIGIN/_prefix/${CMAKE_INSTALL_LIBDIR}")

if(NOT SKBUILD)
  # With these links, PYTHONPATH=build/python imports the package as it is being edited.
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ptxi ptxi/*)
  foreach(part IN LISTS parts)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ptxi/${part} ${package}/${part} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR} ${package}/_prefix SYMBOLIC)
  return()
endif()

install(TARGETS ptxi_python LIBRARY DESTINATION ${SKBUILD_PLATLIB_DIR}/ptxi)

# A wheel turns a symbolic link into a copy. Two copies of the stand-in would be two devices, so each of its other names
# is an empty library that depends on it.
set_property(TARGET ptxi_api PROPERTY VERSION)
set_property(TARGET ptxi_api PROPERTY SOVERSION)
file(CONFIGURE OUTPUT empty.c CONTENT "")
get_target_property(names ptxi_stand_in PTXI_ALIASES)
foreach(name IN LISTS names)
  string(MAKE_C_IDENTIFIER alias_${name} alias)
  add_library(${alias} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(${alias} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX "" INSTALL_RPATH $ORIGIN)
  target_link_libraries(${alias} PRIVATE ptxi_stand_in)
  target_link_options(${alias} PRIVATE LINKER:--no-as-needed
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/ptxi/stand_in/exports.map)
  install(TARGETS ${alias} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
endforeach()
