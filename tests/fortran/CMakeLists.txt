# At -O2 a compiler keeps old values of whatever it does not know that a call may change.
add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:-O2>" "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018>")
get_directory_property(options COMPILE_OPTIONS)
target_compile_options(deepmap_fortran PRIVATE "${options}")
set(CMAKE_Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/modules")
include_directories("${CMAKE_Fortran_MODULE_DIRECTORY}")

add_library(fortran_harness STATIC harness.F90 types.f90)
deepmap_describe(fortran_harness SOURCES types.f90)
if(DEEPMAP_TEST_CUDA)
    add_library(fortran_kernels STATIC kernels.cu)
    target_link_libraries(fortran_harness PRIVATE fortran_kernels)
    target_compile_definitions(fortran_harness PRIVATE WITH_CUDA)
endif()

function(add_fortran_test name)
    add_executable(fortran-${name} ${ARGN})
    target_link_libraries(fortran-${name} PRIVATE fortran_harness)
    set_target_properties(fortran-${name} PROPERTIES LINKER_LANGUAGE Fortran)
    deepmap_add_test(fortran-${name})
endfunction()

add_fortran_test(scenarios scenarios.f90 arrays.f90 by_hand.f90 changes.f90 graphs.F90 results.f90)
add_test(NAME fortran-scenarios-by-copies COMMAND fortran-scenarios)
set_tests_properties(fortran-scenarios-by-copies PROPERTIES ENVIRONMENT DEEPMAP_TEST_BY_COPIES=1)
add_fortran_test(managed managed.f90)
add_library(fortran_observe_types STATIC observe_types.f90)
deepmap_describe(fortran_observe_types SOURCES observe_types.f90)
add_fortran_test(observe observe.F90)
target_link_libraries(fortran-observe PRIVATE fortran_observe_types)

add_library(fortran_pointer_types STATIC pointer_types.f90)
deepmap_describe(fortran_pointer_types SOURCES pointer_types.f90)
add_fortran_test(pointers pointers.f90)
target_link_libraries(fortran-pointers PRIVATE fortran_pointer_types)
# The lookup has no stat=, so its error ends the program.
add_test(NAME fortran-absent-assumed-size COMMAND fortran-pointers absent)
set_tests_properties(fortran-absent-assumed-size PROPERTIES PASS_REGULAR_EXPRESSION "is_present.*assumed-size")
# What an unset span holds depends on the optimiser.
foreach(level 0 2)
    add_fortran_test(parts-O${level} parts.f90)
    target_compile_options(fortran-parts-O${level} PRIVATE -O${level})
    target_link_libraries(fortran-parts-O${level} PRIVATE fortran_pointer_types)
endforeach()

add_library(fortran_layout_types STATIC layout_types.f90)
deepmap_describe(fortran_layout_types SOURCES layout_types.f90)
add_fortran_test(layouts layouts.f90)
target_link_libraries(fortran-layouts PRIVATE fortran_layout_types)

add_executable(fortran_stops stops.f90)
target_link_libraries(fortran_stops PRIVATE deepmap::fortran)
add_test(NAME fortran-stops COMMAND sh -c "\"$0\"; echo code $?" $<TARGET_FILE:fortran_stops>)
set_tests_properties(fortran-stops PROPERTIES
    PASS_REGULAR_EXPRESSION "before.*is not on the device.*code 1|is not on the device.*before.*code 1")

# Common blocks are obsolescent in Fortran 2018, and still in wide use.
set_source_files_properties(arrays.f90 PROPERTIES COMPILE_OPTIONS "$<$<Fortran_COMPILER_ID:GNU>:-std=gnu;-Wno-pedantic>")
add_subdirectory(styles)
