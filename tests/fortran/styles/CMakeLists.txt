set(described regional.F spectral.F90 legacy.f elements.f90)
add_library(fortran_styles STATIC ${described} libraries.f90)
target_compile_definitions(fortran_styles PRIVATE EM_CORE=1)
deepmap_describe(fortran_styles SOURCES regional.F OPTIONS --form free --owning domain%moist
    --unmarked-pointers view DEPENDS state_struct.h)
deepmap_describe(fortran_styles SOURCES spectral.F90 legacy.f elements.f90)
set_source_files_properties(regional.F PROPERTIES Fortran_FORMAT FREE)
set_source_files_properties(legacy.f PROPERTIES
    COMPILE_OPTIONS "$<$<Fortran_COMPILER_ID:GNU>:-std=legacy;-w>")

add_fortran_test(styles round_trip.f90)
target_link_libraries(fortran-styles PRIVATE fortran_styles)
