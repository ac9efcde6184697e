# Each .test file is run with all passes and with none; run_case.py describes the format.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.test)
foreach(case IN LISTS cases)
  string(REGEX REPLACE "\\.test$" "" name cases/${case})
  foreach(test IN ITEMS ${name} ${name}.without-passes)
    add_test(NAME ${test} COMMAND Python3::Interpreter run_case.py $<TARGET_FILE:ptxi> ${case}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
    # Only GCC's ASan can be brought into a program that was built without it.
    if(PTXI_STAND_IN_UNUSABLE AND case MATCHES "^(exec|gpu)/")
      set_tests_properties(${test} PROPERTIES DISABLED ON)
    endif()
  endforeach()
  set_tests_properties(${name}.without-passes PROPERTIES ENVIRONMENT PTXI_PASSES=none)
endforeach()
