cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(deepmap VERSION ${version} DESCRIPTION "Deep-copies object graphs between host and GPU" LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/cargo.cmake)
include(cmake/targets.cmake)

set(deepmap_INCLUDE_DIR "${PROJECT_SOURCE_DIR}/include")
set(deepmap_LIBRARY_DIR "${PROJECT_BINARY_DIR}")
set(deepmap_COMMAND "${PROJECT_BINARY_DIR}/deepmap")
set(deepmap_INSTALL_CMAKEDIR "${CMAKE_INSTALL_LIBDIR}/cmake/deepmap")

deepmap_cargo_build(deepmap_libraries deepmap-ffi libdeepmap.so libdeepmap.a)
deepmap_cargo_build(deepmap_command deepmap-cli deepmap)
deepmap_add_targets(GLOBAL)
add_dependencies(deepmap::deepmap deepmap_libraries)
add_dependencies(deepmap::static deepmap_libraries)

# The package files find the prefix from where they lie, so an installation can be moved.
configure_package_config_file(cmake/deepmap-config.cmake.in package/deepmap-config.cmake
    INSTALL_DESTINATION "${deepmap_INSTALL_CMAKEDIR}"
    PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/deepmap-config-version.cmake COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH deepmap_PC_INCLUDEDIR "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH deepmap_PC_BINDIR "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_BINDIR}")
list(JOIN deepmap_SYSTEM_LIBRARIES " -l" deepmap_PC_LIBRARIES)
configure_file(cmake/deepmap.pc.in package/deepmap.pc @ONLY)
configure_file(cmake/deepmap-fortran.pc.in package/deepmap-fortran.pc @ONLY)

install(PROGRAMS "${deepmap_COMMAND}" TYPE BIN)
install(PROGRAMS "${PROJECT_BINARY_DIR}/libdeepmap.so" TYPE LIB)
install(FILES "${PROJECT_BINARY_DIR}/libdeepmap.a" TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/package/deepmap.pc" "${PROJECT_BINARY_DIR}/package/deepmap-fortran.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/targets.cmake cmake/fortran.cmake "${PROJECT_BINARY_DIR}/package/deepmap-config.cmake"
    "${PROJECT_BINARY_DIR}/package/deepmap-config-version.cmake" DESTINATION "${deepmap_INSTALL_CMAKEDIR}")

include(cmake/fortran.cmake)
