# Runs the manual's examples, and follows its links. Examples that need a tool are skipped where it is missing.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(check_examples Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_examples.py $<TARGET_FILE:ptxi>)
add_test(NAME manual/examples COMMAND ${check_examples})
set_tests_properties(manual/examples PROPERTIES TIMEOUT 600)
foreach(tool IN ITEMS clang nvcc python)
  add_test(NAME manual/examples.with-${tool} COMMAND ${check_examples} --with ${tool})
  set_tests_properties(manual/examples.with-${tool} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
if(PTXI_STAND_IN_UNUSABLE)
  set_tests_properties(manual/examples.with-nvcc PROPERTIES DISABLED ON)
endif()
add_test(NAME manual/links COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py)
