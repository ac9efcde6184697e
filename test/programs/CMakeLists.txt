# Ordinary CUDA programs under `ptxi exec`. Each .out file was recorded on a GPU; run_program.py says how.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB programs CONFIGURE_DEPENDS *.cu)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_test(NAME programs/${name}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run_program.py $<TARGET_FILE:ptxi> ${program})
  set_tests_properties(programs/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  if(PTXI_STAND_IN_UNUSABLE)
    set_tests_properties(programs/${name} PROPERTIES DISABLED ON)
  endif()
endforeach()
