# The libraries and programs of tests/scenarios/test_linker.py, in build/linker.
set(linker ${PROJECT_BINARY_DIR}/linker)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${linker})

function(add_linker_library target source path)
  add_library(${target} SHARED ${source})
  get_filename_component(folder ${linker}/${path} DIRECTORY)
  get_filename_component(name ${path} NAME)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} PREFIX ""
                        OUTPUT_NAME ${name} SUFFIX "")
  target_compile_definitions(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE dl pthread)
endfunction()

function(add_mock_runtime target path version copy)
  add_linker_library(${target} mock.c ${path} RUNTIME COPY=${copy})
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${target}.map "${version} { global: cuda*; local: *; };")
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
endfunction()

function(add_plugin target runtime)
  add_linker_library(${target} plugin.c ${target}.so ${ARGN})
  target_link_libraries(${target} PRIVATE ${runtime})
endfunction()

add_mock_runtime(mock_runtime_a libcudart.so.12 libcudart.so.12 121)
add_mock_runtime(mock_runtime_b libcudart-1a2b3c4d.so.12 libcudart.so.12 122) # as a wheel names it
add_mock_runtime(mock_runtime_13 libcudart.so.13 libcudart.so.13 130)
add_plugin(plugin_a mock_runtime_a)
add_plugin(plugin_b mock_runtime_b)
add_plugin(plugin_bare_b mock_runtime_b HOOKED_IMPORTS_ONLY)
add_plugin(plugin_13 mock_runtime_13)
add_plugin(plugin_early mock_runtime_a CALLS_AT_LOAD)

add_linker_library(mock_interposer mock.c libinterposer.so INTERPOSER COPY=99)
add_linker_library(mock_driver mock.c plain/libcuda.so.1 DRIVER COPY=1)
add_linker_library(mock_outer_driver mock.c outer/libcuda.so.1 DRIVER COPY=2
                   INNER_DRIVER="./inner/libcuda.so.1.1")
add_linker_library(mock_inner_driver mock.c inner/libcuda.so.1.1 DRIVER COPY=3)
add_linker_library(mock_not_a_driver mock.c libnot_a_driver.so DRIVER COPY=4)
target_link_options(mock_driver PRIVATE LINKER:--hash-style=sysv)

add_linker_library(cases_library cases.c libcases.so)
add_executable(cases cases.c)
target_link_libraries(cases dl pthread)
# Its library's constructor calls the runtime before the shim's constructor has run.
add_executable(cases-early cases.c)
target_link_libraries(cases-early -Wl,--no-as-needed plugin_early dl pthread)

if(NOT CMAKE_CROSSCOMPILING)
  add_linker_library(destructors destructors.cpp libdestructors.so)
endif()
