! The types of layouts.f90.
module layout_types
  use, intrinsic :: iso_c_binding, only: c_double
  implicit none

  type :: row_t
    real(c_double), allocatable :: values(:)
  end type

  type :: table_t
    type(row_t), allocatable :: rows(:), packed(:) !$deepmap align128(rows)
  end type
end module layout_types
