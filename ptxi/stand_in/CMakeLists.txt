# One library that answers to the names of the CUDA runtime and of the driver, so that they share one device.

# entry_points.txt names all of CUDA's functions. Each gets a weak definition that fails by name, which lib/cuda may
# replace. The variants for per-thread default streams are the plain functions, since all work runs in order.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS entry_points.txt)
file(READ entry_points.txt names)
string(REGEX MATCHALL "[A-Za-z0-9_]+" names "${names}")
set(stubs "// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's.\nint ptxiLacks(const char*);\n")
set(aliases)
foreach(name IN LISTS names)
  if(name MATCHES "^(.*)_pt(sz|ds)$")
    string(APPEND aliases "--defsym=${name}=${CMAKE_MATCH_1}\n")
  else()
    string(APPEND stubs "__attribute__((weak)) int ${name}(void) { return ptxiLacks(\"${name}\"); }\n")
  endif()
endforeach()
string(APPEND stubs "// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)\n")
file(CONFIGURE OUTPUT lacking.c CONTENT "${stubs}")
file(CONFIGURE OUTPUT aliases.txt CONTENT "${aliases}")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/lacking.c PROPERTIES COMPILE_OPTIONS -O0)

add_library(ptxi_stand_in SHARED detours.cpp host.cpp process.cpp redirect.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/lacking.c
            $<TARGET_OBJECTS:ptxi_cuda>)
target_compile_options(ptxi_stand_in PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(ptxi_stand_in PRIVATE ptxi_cli ptxi_cuda ptxi_elf)
target_link_options(ptxi_stand_in PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--exclude-libs=ALL LINKER:-Bsymbolic LINKER:-z,nodelete
                    -Wl,@${CMAKE_CURRENT_BINARY_DIR}/aliases.txt)
set(folder ${PROJECT_BINARY_DIR}/stand-ins)
set_target_properties(ptxi_stand_in PROPERTIES OUTPUT_NAME ptxi-cuda LIBRARY_OUTPUT_DIRECTORY ${folder})

file(MAKE_DIRECTORY ${folder})
foreach(name libcudart.so.12 libcudart.so.13 libcudart.so libcuda.so.1 libcuda.so)
  file(CREATE_LINK libptxi-cuda.so ${folder}/${name} SYMBOLIC)
  list(APPEND links ${folder}/${name})
endforeach()

# They have a folder of their own, where no other program finds them by accident.
if(PTXI_INSTALL)
  install(TARGETS ptxi_stand_in LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
  install(FILES ${links} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
endif()
