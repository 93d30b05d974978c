# The C tests run in the simulator, so they need no GPU and see every stray access.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB host_tests CONFIGURE_DEPENDS host/test_*.c)
foreach(source IN LISTS host_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE upwarp_harness ${CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:upwarp_sim>)
endforeach()
target_sources(test_views PRIVATE ${PROJECT_SOURCE_DIR}/core/view.c ${PROJECT_SOURCE_DIR}/core/overlap.c)

# The CLI's file readers, under the address and undefined-behaviour sanitizers.
set(readers cli/npy.c cli/mtx.c cli/mtx_inputs.c cli/files.c core/tensor.c)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(fuzz_readers fuzz/readers.c ${readers})
target_link_libraries(fuzz_readers PRIVATE upwarp_flags m)
target_compile_options(fuzz_readers PRIVATE -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(fuzz_readers PRIVATE -fsanitize=address,undefined)
add_test(NAME fuzz_readers COMMAND fuzz_readers 3)

add_subdirectory(sim/fuzz)
