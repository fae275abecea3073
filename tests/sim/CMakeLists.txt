# The simulated GPU, in build/sim. It shares no code with the shim.
set(sim ${PROJECT_BINARY_DIR}/sim)
include_directories(.)
include_directories(SYSTEM ${CUDA_INCLUDE})

function(add_stand_in target folder soname)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} PREFIX ""
                        OUTPUT_NAME ${soname} SUFFIX "")
  # Like NVIDIA's libraries, these bind their own calls to themselves.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
  target_link_libraries(${target} PRIVATE dl pthread)
endfunction()

function(add_generated_part target kind version)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_custom_command(OUTPUT ${prefix}.c ${prefix}.map DEPENDS generate.py
                     COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${kind} ${version}
                             ${CUDA_INCLUDE} ${prefix})
  set_source_files_properties(${prefix}.c PROPERTIES COMPILE_OPTIONS "-w;-O1;-g0;-fno-sanitize=all")
  target_sources(${target} PRIVATE ${prefix}.c)
  target_link_options(${target} PRIVATE LINKER:--version-script=${prefix}.map)
endfunction()

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
add_library(sim_driver_objects OBJECT ${driver_sources})
# Each output call must reach libc under its own name, as the real driver's do.
target_compile_options(sim_driver_objects PRIVATE -fno-builtin -U_FORTIFY_SOURCE)
add_stand_in(sim_driver ${sim} libcuda.so.1 $<TARGET_OBJECTS:sim_driver_objects>)
add_generated_part(sim_driver driver 13020)
add_stand_in(sim_old_driver ${sim}/cuda-12.2 libcuda.so.1 $<TARGET_OBJECTS:sim_driver_objects>)
add_generated_part(sim_old_driver driver 12020)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
set(runtime_names 10.1 10.2 11.0 12 13)
set(runtime_versions 10010 10020 11080 12090 13020)
foreach(index RANGE 4)
  list(GET runtime_names ${index} name)
  list(GET runtime_versions ${index} version)
  add_stand_in(sim_runtime_${name} ${sim} libcudart.so.${name} ${runtime_sources} driver_client.c)
  add_generated_part(sim_runtime_${name} runtime libcudart.so.${name})
  target_compile_definitions(sim_runtime_${name} PRIVATE SIM_RUNTIME=${version})
endforeach()

add_stand_in(sim_blas ${sim} libcublas-sim.so blas.c driver_client.c)
target_compile_options(sim_blas PRIVATE -Wno-unused-parameter)
add_stand_in(sim_nvml ${sim} libnvidia-ml.so.1 nvml.c driver_client.c)

# Without lines, as NVIDIA's static runtime is.
add_library(sim_runtime_static STATIC ${runtime_sources} driver_client.c)
add_generated_part(sim_runtime_static runtime static)
target_compile_definitions(sim_runtime_static PRIVATE SIM_RUNTIME=13020)
target_compile_options(sim_runtime_static PRIVATE -g0)
