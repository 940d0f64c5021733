# The benchmark's C, C++ and Fortran libraries, as a user's project on the installed package. bench/build drives it.
cmake_minimum_required(VERSION 3.20)
project(deepmap_bench LANGUAGES C CXX Fortran)

if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    message(FATAL_ERROR "The benchmark reads gfortran's descriptors. Set FC=gfortran.")
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
# The libraries find libdeepmap.so and gfortran's runtime beside them. A RUNPATH would not serve the latter.
set(CMAKE_INSTALL_RPATH "$ORIGIN")
add_link_options(LINKER:--disable-new-dtags)

# With no interposition, a library's calls to its own functions are compiled as a program's would be.
add_compile_options(-O2 -fno-semantic-interposition -Wall -Wextra -Werror -pedantic)
find_package(deepmap REQUIRED)

function(add_frontend name)
    add_library(bench-${name} MODULE libraries/device.c ${ARGN})
    target_link_libraries(bench-${name} PRIVATE deepmap::deepmap)
    if(name MATCHES "-raw$")
        target_compile_definitions(bench-${name} PRIVATE BENCH_RAW)
    endif()
    install(TARGETS bench-${name} DESTINATION .)
endfunction()

add_frontend(c libraries/shapes.c)
add_frontend(cpp libraries/shapes.cpp)
add_frontend(cpp-raw libraries/shapes.cpp)
foreach(name fortran fortran-raw)
    add_frontend(${name} libraries/types.F90 libraries/shapes.F90)
    set_target_properties(bench-${name} PROPERTIES Fortran_MODULE_DIRECTORY ${name}-modules)
    deepmap_describe(bench-${name} SOURCES libraries/types.F90)
endforeach()
