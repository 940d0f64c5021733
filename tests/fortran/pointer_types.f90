! The types of pointers.f90.
module pointer_types
  use, intrinsic :: iso_c_binding, only: c_double, c_float
  implicit none

  type :: part_t
    real(c_double) :: value = 0
  end type

  type, extends(part_t) :: wide_part_t
    real(c_double) :: extra = 0
  end type

  type, bind(C) :: point_t
    real(c_double) :: value = 0
  end type

  type :: cell_t
    real(c_double) :: before = 0
    type(part_t) :: part, pair(2)
    type(point_t) :: point
  end type

  type :: block_t
    integer :: number = 0
    type(cell_t) :: cell
  end type

  ! gfortran passes no type with a binding to an assumed-type dummy.
  type, abstract :: field_t
    real(c_double), allocatable :: u(:)
  contains
    procedure :: is_set
  end type

  type, extends(field_t) :: flux_t
  end type

  type :: face_t
    real(c_double) :: area = 0
    type(flux_t) :: fluxes(2)
  end type

  type :: small_t
    real(c_float) :: x = 0, y = 0
  end type

  type :: workspace_t
    real(c_double), allocatable :: u(:)
    !$deepmap plain(array, scalar, parts, text)
    real(c_double), pointer :: array(:) => null(), scalar
    type(part_t), pointer :: parts(:) => null()
    character(len=:), pointer :: text => null()
  end type

contains

  logical function is_set(field)
    class(field_t), intent(in) :: field
    is_set = allocated(field%u)
  end function
end module pointer_types
