# Static where there is a choice, so that the command can be copied to any machine.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson)
require(JANSSON_LIBRARY libjansson-dev jansson-devel)

find_library(ZLIB_LIBRARY NAMES libz.a z)
require(ZLIB_LIBRARY zlib1g-dev zlib-devel)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(cudaguard_command ${sources})
target_link_libraries(cudaguard_command PRIVATE cudaguard_core ${JANSSON_LIBRARY} ${ZLIB_LIBRARY})
set_target_properties(cudaguard_command PROPERTIES OUTPUT_NAME cudaguard)
install(TARGETS cudaguard_command RUNTIME DESTINATION bin)
