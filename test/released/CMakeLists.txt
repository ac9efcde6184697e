# One folder for each release, named by its commit. Nothing in such a folder is ever edited.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

ptxi_add_tests(released USES api)

file(GLOB programs CONFIGURE_DEPENDS */program.cpp)
foreach(program IN LISTS programs)
  cmake_path(GET program PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  target_sources(released_test PRIVATE ${program})
  add_test(NAME released/${release}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_release.py $<TARGET_FILE:ptxi> ${folder})
  set_tests_properties(released/${release} PROPERTIES TIMEOUT 600)
endforeach()
