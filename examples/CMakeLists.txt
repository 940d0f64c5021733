# The examples in C, C++ and Fortran. tests/CMakeLists.txt builds and runs them.
foreach(language IN LISTS DEEPMAP_TEST_LANGUAGES)
    add_subdirectory(${language})
endforeach()
