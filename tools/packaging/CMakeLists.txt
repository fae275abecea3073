install(TARGETS cudaguard LIBRARY DESTINATION ${install_root}/lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/cudaguard.h DESTINATION ${install_root}/include)
set(CUDAGUARD_NOTICES "" CACHE FILEPATH "The licences of the libraries that are linked statically")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${CUDAGUARD_NOTICES}
        DESTINATION ${install_root}/share/doc/cudaguard)
if(CUDAGUARD_COMMAND)
  install(TARGETS cudaguard_command RUNTIME DESTINATION ${install_bin})
  install(FILES cudaguard.1 DESTINATION ${install_root}/share/man/man1)
  install(FILES completion.bash DESTINATION ${install_root}/share/bash-completion/completions
          RENAME cudaguard)
endif()
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  install(SCRIPT refresh_loader.cmake)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME cudaguard-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
