# Runs the examples of `ptxi explain`, and checks the page of rules against it. The CUDA programs skip without nvcc.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

foreach(part page ptx cuda)
  add_test(NAME explain/${part} COMMAND Python3::Interpreter check_rules.py $<TARGET_FILE:ptxi> ${part}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(explain/${part} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
if(PTXI_STAND_IN_UNUSABLE)
  set_tests_properties(explain/cuda PROPERTIES DISABLED ON)
endif()
