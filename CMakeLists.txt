cmake_minimum_required(VERSION 3.16)
project(cudaguard VERSION 0.1.0 LANGUAGES C ASM)

option(BUILD_TESTING "Build the tests, which need nvcc (tools/test sets that up)" OFF)
option(CUDAGUARD_COMMAND "Build the cudaguard command as well as the library" ON)
option(CUDAGUARD_WERROR "Treat warnings as errors" OFF)
set(CUDAGUARD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder is laid out like an installation, so the command finds the library in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE CG_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-format-truncation -Wno-missing-field-initializers)
if(CUDAGUARD_WERROR)
  add_compile_options(-Werror)
endif()
if(CUDAGUARD_SANITIZE)
  add_compile_options(-fsanitize=${CUDAGUARD_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CUDAGUARD_SANITIZE})
endif()

# Stops with the name of the package to install when a find_* call came up empty.
function(require variable debian_package fedora_package)
  if(NOT ${variable})
    message(FATAL_ERROR "A library is missing. Install ${debian_package} (Debian, Ubuntu) or "
                        "${fedora_package} (Fedora, RHEL).")
  endif()
endfunction()

# pip puts these two folders where an installation's would be: the command's ../lib holds.
if(SKBUILD)
  set(install_bin ${SKBUILD_SCRIPTS_DIR})
  set(install_root ${SKBUILD_DATA_DIR})
else()
  set(install_bin bin)
  set(install_root .)
endif()

add_subdirectory(shim)
if(CUDAGUARD_COMMAND)
  add_subdirectory(tools/cudaguard)
endif()
add_subdirectory(tools/packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
