add_library(fuzz_replay STATIC replay.cpp)
target_link_libraries(fuzz_replay PRIVATE ptxi_support)

# ptxi_add_fuzzer(NAME USES library...) makes NAME_fuzz.cpp a libFuzzer program, for `./dev fuzz NAME`. In other builds
# it becomes a test that replays the files of NAME_seeds.
function(ptxi_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  list(TRANSFORM arg_USES PREPEND ptxi_)
  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE ${arg_USES})
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  if(PTXI_SANITIZERS MATCHES fuzzer)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name}_fuzz PRIVATE fuzz_replay)
    add_test(NAME fuzz/${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/${name}_seeds)
  endif()
endfunction()

ptxi_add_fuzzer(launch USES launch)
ptxi_add_fuzzer(assemble USES assemble)
ptxi_add_fuzzer(elf USES elf)
ptxi_add_fuzzer(trace USES trace)
ptxi_add_fuzzer(paste USES repl)

# It takes the one file from lib/cuda, so that the interpreter need not be built.
ptxi_add_fuzzer(fat_binary USES ir)
target_sources(fat_binary_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/lib/cuda/images/fat_binary.cpp)
target_link_libraries(fat_binary_fuzz PRIVATE PkgConfig::PTXI_CODECS)
