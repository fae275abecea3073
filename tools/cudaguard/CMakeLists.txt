# Static where there is a choice, so that the command can be copied to any machine.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson)
require(JANSSON_LIBRARY libjansson-dev jansson-devel)

find_library(ZLIB_LIBRARY NAMES libz.a z)
require(ZLIB_LIBRARY zlib1g-dev zlib-devel)

find_library(PCRE2_LIBRARY NAMES libpcre2-8.a pcre2-8)
require(PCRE2_LIBRARY libpcre2-dev pcre2-devel)

find_library(ARCHIVE_LIBRARY archive)
require(ARCHIVE_LIBRARY libarchive-dev libarchive-devel)

# The Python side of `doctor` is built into the command, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS machine/ask_python.py)
file(READ machine/ask_python.py script HEX)
string(REGEX REPLACE "(..)" "0x\\1," script "${script}")
file(GENERATE OUTPUT ask_python.inc CONTENT "${script}0\n")

# All but main(), so that the fuzzers can link it too.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(cudaguard_commands STATIC ${sources})
target_include_directories(cudaguard_commands PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cudaguard_commands PUBLIC cudaguard_core ${JANSSON_LIBRARY} ${PCRE2_LIBRARY}
                      ${ARCHIVE_LIBRARY} ${ZLIB_LIBRARY})

add_executable(cudaguard_command main.c)
target_link_libraries(cudaguard_command PRIVATE cudaguard_commands)
set_target_properties(cudaguard_command PROPERTIES OUTPUT_NAME cudaguard)
