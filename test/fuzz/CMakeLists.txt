# ptxi_add_fuzzer(NAME USES library...) makes NAME_fuzz.cpp a libFuzzer program, for `./dev fuzz NAME`. Other builds
# only compile it, so that it cannot fall behind the code that it calls.
function(ptxi_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  list(TRANSFORM arg_USES PREPEND ptxi_)
  if(PTXI_SANITIZERS MATCHES fuzzer)
    add_executable(${name}_fuzz ${name}_fuzz.cpp)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzz OBJECT ${name}_fuzz.cpp)
  endif()
  target_link_libraries(${name}_fuzz PRIVATE ${arg_USES})
endfunction()

ptxi_add_fuzzer(launch USES launch)
ptxi_add_fuzzer(assemble USES assemble)

# It takes the one file from lib/cuda, so that the interpreter need not be built.
ptxi_add_fuzzer(fat_binary USES support)
target_sources(fat_binary_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/lib/cuda/fat_binary.cpp)
target_link_libraries(fat_binary_fuzz PRIVATE PkgConfig::PTXI_CODECS)
