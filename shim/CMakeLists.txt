set(CMAKE_C_VISIBILITY_PRESET hidden)

# Only libdw's headers are needed: the shim loads the library when it has lines to read.
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h)
require(LIBDW_INCLUDE_DIR libdw-dev elfutils-devel)

find_path(CUDA_HEADERS cuda.h HINTS ${CUDA_ROOT}/include /usr/local/cuda/include)

# What the command and the unit tests share with the shim.
file(GLOB core_sources CONFIGURE_DEPENDS core/*/*.c)
add_library(cudaguard_core STATIC ${core_sources})
target_include_directories(cudaguard_core PUBLIC . ../include)
target_include_directories(cudaguard_core SYSTEM PUBLIC ${CUDA_HEADERS})
target_compile_options(cudaguard_core PUBLIC -fasynchronous-unwind-tables -ftls-model=initial-exec
                       PRIVATE "SHELL:-idirafter ${LIBDW_INCLUDE_DIR}")
target_link_libraries(cudaguard_core PUBLIC dl pthread)

file(GLOB shim_sources CONFIGURE_DEPENDS hooks/*.c hooks/*.S launch/*.c errors/*.c state/*.c)
add_library(cudaguard SHARED ${shim_sources})
target_link_libraries(cudaguard PRIVATE cudaguard_core)
target_link_options(cudaguard PRIVATE LINKER:-z,nodelete,-z,now,--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hooks/exports.map)
set_target_properties(cudaguard PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/hooks/exports.map)

# gcc clears each call's description with `rep stos`, which takes longer to start than memset to end.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
if(HAS_STRINGOP_STRATEGY)
  set_source_files_properties(hooks/wrappers.c PROPERTIES COMPILE_OPTIONS -mstringop-strategy=libcall)
endif()

# A launch passes a dozen small files. Not the wrappers, whose symbol versions this would lose.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CUDAGUARD_SANITIZE)
  file(GLOB hot_sources hooks/dispatch.c launch/*.c errors/*.c state/*.c core/probe/stream_poll.c)
  set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -flto)
  target_link_options(cudaguard PRIVATE -flto -flto-partition=one)
endif()
