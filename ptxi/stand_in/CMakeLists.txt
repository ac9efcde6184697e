# One library that answers to the names of the CUDA runtime and of the driver, so that they share one device.

# entry_points.txt names all of CUDA's functions. Each gets a weak definition that fails by name, which lib/cuda may
# replace. A variant for per-thread default streams calls the plain function with a flag set. It passes on 16 words,
# which is all that any entry point takes, since none takes a float. The first name of a function that has a _v2 stands
# for the _v2, unless the list has it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS entry_points.txt)
file(READ entry_points.txt names)
string(REGEX MATCHALL "[A-Za-z0-9_]+" names "${names}")
set(arguments "a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p")
string(REGEX REPLACE "([a-p])" "long \\1" parameters "${arguments}")
set(stubs "// NOLINTBEGIN: the names and the parameters are CUDA's.\n")
string(APPEND stubs "int ptxiLacks(const char*);\nvoid ptxiUsePerThreadStream(int);\n")
set(variants)
set(aliases)
foreach(name IN LISTS names)
  if(name MATCHES "^(.*)_pt(sz|ds)$")
    string(APPEND variants "int ${name}(${parameters}) { ptxiUsePerThreadStream(1); "
           "int code = ${CMAKE_MATCH_1}(${arguments}); ptxiUsePerThreadStream(0); return code; }\n")
    continue()
  endif()
  string(APPEND stubs "__attribute__((weak)) int ${name}(${parameters}) { return ptxiLacks(\"${name}\"); }\n")
  if(name MATCHES "^(cu[A-Z].*)_v2$")
    if(NOT CMAKE_MATCH_1 IN_LIST names)
      string(APPEND aliases "--defsym=${CMAKE_MATCH_1}=${name}\n")
    endif()
  endif()
endforeach()
file(CONFIGURE OUTPUT lacking.c CONTENT "${stubs}${variants}// NOLINTEND\n")
file(CONFIGURE OUTPUT aliases.txt CONTENT "${aliases}")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/lacking.c PROPERTIES COMPILE_OPTIONS "-O0;-w")

add_library(ptxi_stand_in SHARED detours.cpp host.cpp process.cpp python_support.cpp redirect.cpp
            stripped_runtime.cpp statics.cpp ${CMAKE_CURRENT_BINARY_DIR}/lacking.c
            $<TARGET_OBJECTS:ptxi_cuda>)
target_compile_options(ptxi_stand_in PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(ptxi_stand_in PRIVATE ptxi_cli ptxi_cuda ptxi_elf)
target_link_options(ptxi_stand_in PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--exclude-libs=ALL LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit
                    -Wl,@${CMAKE_CURRENT_BINARY_DIR}/aliases.txt)
set(folder ${PROJECT_BINARY_DIR}/stand-ins)
set_target_properties(ptxi_stand_in PROPERTIES OUTPUT_NAME ptxi-cuda LIBRARY_OUTPUT_DIRECTORY ${folder})

file(MAKE_DIRECTORY ${folder})
set(library_names libcudart.so.11.0 libcudart.so.12 libcudart.so.13 libcudart.so libcuda.so.1 libcuda.so)
set_target_properties(ptxi_stand_in PROPERTIES PTXI_ALIASES "${library_names}")
foreach(name IN LISTS library_names)
  file(CREATE_LINK libptxi-cuda.so ${folder}/${name} SYMBOLIC)
  list(APPEND links ${folder}/${name})
endforeach()

# They have a folder of their own, where no other program finds them by accident.
if(PTXI_INSTALL)
  install(TARGETS ptxi_stand_in LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
  if(NOT SKBUILD) # python/CMakeLists.txt says why a wheel has no links.
    install(FILES ${links} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
  endif()
endif()
