# Every build compiles the target, so that it is linted. Only clang can link it.
if(CUDAGUARD_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_code fuzz_code.c)
  target_link_options(fuzz_code PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_code PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
else()
  add_library(fuzz_code OBJECT fuzz_code.c)
endif()
target_link_libraries(fuzz_code PRIVATE cudaguard_core)
