# What `cmake --install` and `cpack` deliver, in the components runtime, development and command.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/textlite)

# Paths are relative to the file, so that an installation can move.
function(install_pkg_config package requires libs)
  file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/textlite.pc.in pkgconfig/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${package}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()

function(install_library name)
  cmake_parse_arguments(arg "" "STATIC_REQUIRES;STATIC_LIBS" "" ${ARGN})
  set(exports ${name}_shared ${name}_static)
  if(WIN32)  # a static library would suit only the compiler that made it
    set(exports ${name}_shared)
  endif()
  foreach(export IN LISTS exports)
    install(TARGETS textlite_${export} EXPORT ${export}
      LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
      RUNTIME COMPONENT runtime
      ARCHIVE COMPONENT development
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${export} NAMESPACE textlite:: DESTINATION ${cmake_folder} COMPONENT development)
  endforeach()
  if(WIN32)
    return()
  endif()

  get_target_property(file textlite_${name}_shared OUTPUT_NAME)
  if(NOT name STREQUAL textlite)
    set(core textlite)
    set(static_core "textlite-static ")
    if(APPLE)
      set_target_properties(textlite_${name}_shared PROPERTIES INSTALL_RPATH @loader_path)
    else()
      set_target_properties(textlite_${name}_shared PROPERTIES INSTALL_RPATH $ORIGIN)
    endif()
  endif()
  install_pkg_config(${file} "${core}" "-L\${libdir} -l${file}")
  install_pkg_config(${file}-static "${static_core}${arg_STATIC_REQUIRES}" "\${libdir}/lib${file}.a ${arg_STATIC_LIBS}")
endfunction()

set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(TRANSFORM cxx_runtime PREPEND -l)
list(JOIN cxx_runtime " " cxx_runtime)
list(JOIN installed_dependencies " " required_packages)
string(REGEX REPLACE "::[^ ]*|Threads::Threads" "" required_packages "${required_packages}")
string(REPLACE utf8proc libutf8proc required_packages "${required_packages}")
if(stemmer::stemmer IN_LIST installed_dependencies)  # which has no file for pkg-config
  string(REPLACE stemmer "" required_packages "${required_packages}")
  string(PREPEND cxx_runtime "-lstemmer ")
endif()
if(TEXTLITE_THREADS)
  string(APPEND cxx_runtime " -pthread")
endif()
install_library(textlite STATIC_REQUIRES "${required_packages}" STATIC_LIBS "${cxx_runtime}")
install_library(langid)
if(TARGET textlite_android)
  install_library(android STATIC_REQUIRES "icu-i18n icu-uc zlib" STATIC_LIBS -lfarmhash)
else()
  set(without_android PATTERN android.* EXCLUDE)
endif()
install(DIRECTORY include/textlite TYPE INCLUDE COMPONENT development ${without_android})

write_basic_package_version_file(textlite-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/textlite-config.cmake.in textlite-config.cmake @ONLY)
install(FILES cmake/dependencies.cmake
  ${PROJECT_BINARY_DIR}/textlite-config.cmake ${PROJECT_BINARY_DIR}/textlite-config-version.cmake
  DESTINATION ${cmake_folder} COMPONENT development)
install(FILES LICENSE NOTICE TYPE DOC COMPONENT runtime)

if(TEXTLITE_TOOLS)
  install(TARGETS textlite COMPONENT command)
  install(FILES README.md TYPE DOC COMPONENT command)
  install(DIRECTORY docs TYPE DOC COMPONENT command)

  set(CPACK_GENERATOR DEB)
  foreach(component runtime development command)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} textlite ${component} /)
  endforeach()
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The textlite authors")
  set(CPACK_PACKAGE_DESCRIPTION "The textlite command, and the C and C++ libraries with their headers.")
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
  # Only the static libraries need these.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libfmt-dev, libre2-dev, libstemmer-dev, libutf8proc-dev, libfarmhash-dev, libicu-dev, zlib1g-dev")
  include(CPack)
endif()
