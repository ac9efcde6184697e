# The small library that `ptxi exec` and `ptxi build` preload into every process of a command. It brings no other
# library into those processes, and so no sanitizer either.
add_library(ptxi_loader SHARED loader.cpp spawning.cpp journal.cpp ${PROJECT_SOURCE_DIR}/lib/elf/elf_file.cpp
            ${PROJECT_SOURCE_DIR}/lib/toolchain/build_flags.cpp)
target_include_directories(ptxi_loader PRIVATE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR})
target_compile_options(ptxi_loader PRIVATE -fno-sanitize=all -ffunction-sections -fdata-sections)
target_link_options(ptxi_loader PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,now)
target_link_libraries(ptxi_loader PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ptxi_loader PROPERTIES OUTPUT_NAME ptxi-loader
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)

if(PTXI_INSTALL)
  install(TARGETS ptxi_loader LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ptxi)
endif()
