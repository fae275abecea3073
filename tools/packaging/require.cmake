# Finds the system's libraries, and stops with one command that installs all that are missing.

set(missing_apt "")
set(missing_dnf "")

# require(PREFIX HEADER LIBRARY APT_PACKAGE DNF_PACKAGE) sets PREFIX_INCLUDE_DIR and PREFIX_LIBRARY.
# LIBRARY is "" where only the header is needed.
macro(require prefix header library apt_package dnf_package)
  find_path(${prefix}_INCLUDE_DIR ${header})
  if(NOT "${library}" STREQUAL "")
    find_library(${prefix}_LIBRARY ${library})
  endif()
  if(NOT ${prefix}_INCLUDE_DIR OR (NOT "${library}" STREQUAL "" AND NOT ${prefix}_LIBRARY))
    string(APPEND missing_apt " ${apt_package}")
    string(APPEND missing_dnf " ${dnf_package}")
  endif()
endmacro()

# The shim loads libdw only when it has lines to read, so it does not link it.
require(LIBDW elfutils/libdw.h "" libdw-dev elfutils-devel)
if(CUDAGUARD_COMMAND)
  require(ARCHIVE archive.h archive libarchive-dev libarchive-devel)
  require(EXPAT expat.h expat libexpat1-dev expat-devel)
  require(JANSSON jansson.h jansson libjansson-dev jansson-devel)
  require(PCRE2 pcre2.h pcre2-8 libpcre2-dev pcre2-devel)
  require(ZLIB zlib.h z zlib1g-dev zlib-devel)
endif()

if(missing_apt)
  find_program(APT apt)
  find_program(DNF NAMES dnf yum)
  if(APT)
    set(advice "Install them with:\n  sudo apt install${missing_apt}")
  elseif(DNF)
    get_filename_component(dnf ${DNF} NAME)
    set(advice "Install them with:\n  sudo ${dnf} install${missing_dnf}")
  else()
    set(advice "Install this system's equivalents of Debian's packages:\n ${missing_apt}")
  endif()
  message(FATAL_ERROR "Libraries that cudaguard needs are missing. ${advice}\n")
endif()
