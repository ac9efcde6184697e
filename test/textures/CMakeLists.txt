# Texture and surface instructions through the driver's calls. h100.txt was recorded on a GPU; lookups.py says how.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME textures/lookups
         COMMAND ptxi exec --arch sm_90 -- ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/lookups.py)
set_tests_properties(textures/lookups PROPERTIES TIMEOUT 600)
