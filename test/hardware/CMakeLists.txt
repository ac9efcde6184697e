# Holds ptxi's arithmetic against a GPU: the tool ptxi-hardware on a real one, the tests against what it has recorded.
file(GLOB probe_sources CONFIGURE_DEPENDS probes/*.cpp)
add_library(hardware_probes STATIC ${probe_sources})
target_include_directories(hardware_probes PUBLIC .)
target_link_libraries(hardware_probes PUBLIC ptxi_gpu ptxi_assemble ptxi_runtime)
# The tool goes through 2^32 inputs of each function.
target_compile_options(hardware_probes PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(ptxi-hardware tool/main.cpp)
target_link_libraries(ptxi-hardware PRIVATE hardware_probes)
set_target_properties(ptxi-hardware PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)

ptxi_add_tests(hardware USES numeric LINKS hardware_probes)
