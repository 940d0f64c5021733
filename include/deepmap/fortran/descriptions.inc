! Describes derived types. A description runs once, and shows the components of a scratch instance:
!
!   subroutine describe_block()
!     type(block_t), target, save :: x
!     type(deepmap_description) :: d
!     if (.not. d%begin('block_t', x)) return
!     allocate (x%u(1, 1))
!     call d%allocatable('u', x%u)
!     call d%finish(deepmap_rest_is_plain)
!   end subroutine
module deepmap_descriptions
  use, intrinsic :: iso_c_binding
  use deepmap_core
  implicit none
  private
  public :: deepmap_begin_once, deepmap_end_once

  !> The marks of a component, which may be added up.
  integer(c_int), parameter, public :: deepmap_input = 1, deepmap_scratch = 2, deepmap_skip = 4, deepmap_view = 8, &
    deepmap_plain = 16, deepmap_owning = 32

  !> Times a power of two, the mark that aligns all arrays that a component reaches: `marks=deepmap_align*64`.
  integer(c_int), parameter, public :: deepmap_align = 256

  !> What the bytes are that a description leaves out. By default they go up, and a kernel may not change them.
  integer(c_int), parameter, public :: deepmap_rest_is_plain = 1, deepmap_rest_is_padding = 2

  enum, bind(C)
    enumerator :: in_line, in_allocatable, in_pointer, in_addresses, in_class, in_unlimited, in_procedure
  end enum

  type, public :: deepmap_description
    private
    type(c_ptr) :: lesson = c_null_ptr
  contains
    procedure :: begin, member, addresses, finish
    procedure :: allocatable => show_allocatable, pointer => show_pointer
    procedure :: class => seek_class, unlimited => seek_unlimited, procedure => seek_procedure
  end type

  !> Whether some descriptions have run. A variable of this type has `save`.
  type, bind(C), public :: deepmap_once
    integer(c_int) :: progress = 0
  end type

  interface
    subroutine take_turn() bind(C, name='deepmap_fortran_take_turn')
    end subroutine

    subroutine end_turn() bind(C, name='deepmap_fortran_end_turn')
    end subroutine

    !> True for only the first call, which must then call `deepmap_end_once`. Other threads wait for that.
    logical(c_bool) function deepmap_begin_once(once) bind(C, name='deepmap_fortran_begin_once')
      import
      type(deepmap_once), intent(inout) :: once
    end function

    subroutine deepmap_end_once(once) bind(C, name='deepmap_fortran_end_once')
      import
      type(deepmap_once), intent(inout) :: once
    end subroutine

    subroutine probe(holder, target, declared, lower) bind(C, name='deepmap_fortran_probe')
      import
      type(object), intent(in) :: holder, target
      integer(c_int), value :: declared
      integer(c_intptr_t), intent(in) :: lower(*)
    end subroutine

    type(c_ptr) function c_begin(name, scratch) bind(C, name='deepmap_fortran_begin_type')
      import
      character(kind=c_char, len=*), intent(in) :: name
      type(object), intent(in) :: scratch
    end function

    subroutine c_component(lesson, name, x, storage, marks, lower) bind(C, name='deepmap_fortran_component')
      import
      type(c_ptr), value :: lesson
      character(kind=c_char, len=*), intent(in) :: name
      type(object), intent(in) :: x
      integer(c_int), value :: storage, marks
      integer(c_int), optional, intent(in) :: lower(:)
    end subroutine

    integer(c_int) function c_search(lesson, name, is_set, storage, rank, marks) bind(C, name='deepmap_fortran_search')
      import
      type(c_ptr), value :: lesson
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int), value :: is_set, storage, rank, marks
    end function

    subroutine c_finish(lesson, rest) bind(C, name='deepmap_fortran_finish_type')
      import
      type(c_ptr), value :: lesson
      integer(c_int), value :: rest
    end subroutine
  end interface

  ! One type for each form of component, on which the compiler's descriptors are verified.
  type :: cell
    real(c_double) :: x = 0, y = 0
  end type
  type, extends(cell) :: wide_cell
    real(c_double) :: z = 0
  end type
  type :: with_scalar
    real(c_double), allocatable :: it
  end type
  type :: with_section
    real(c_double), pointer :: it(:, :) => null()
  end type
  type :: with_text
    character(len=:), allocatable :: it
  end type
  type :: with_cells
    type(cell), allocatable :: it(:)
  end type
  type :: with_class
    class(cell), allocatable :: it(:)
  end type
  type :: with_anything
    class(*), pointer :: it => null()
  end type

contains

  !> False if the type has a description already. `scratch` has `target` and `save`, and serves nothing else.
  logical function begin(d, name, scratch)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    class(*), target :: scratch
    call take_turn()
    call verify_compiler()
    d%lesson = c_begin(name, inspected(scratch))
    begin = c_associated(d%lesson)
    if (.not. begin) call end_turn()
  end function

  !> A component that lies in the instance itself. `lower` lets paths and messages use an array's own subscripts.
  subroutine member(d, name, x, marks, lower)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    class(*), target :: x(..)
    integer(c_int), optional, intent(in) :: marks, lower(:)
    call c_component(d%lesson, name, inspected(x), in_line, given(marks), lower)
  end subroutine

  !> `count` values of type `c_ptr`, from `c_loc` of the component on. Each is a view.
  subroutine addresses(d, name, place, count, marks)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    type(c_ptr), intent(in) :: place
    integer, intent(in) :: count
    integer(c_int), optional, intent(in) :: marks
    integer(c_intptr_t), pointer :: words(:)
    call c_f_pointer(place, words, [count])
    call c_component(d%lesson, name, inspected(words), in_addresses, given(marks))
  end subroutine

  !> An allocatable component, which has just been allocated with at least one element.
  subroutine show_allocatable(d, name, x, marks)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    class(*), target :: x(..)
    integer(c_int), optional, intent(in) :: marks
    call c_component(d%lesson, name, inspected(x), in_allocatable, given(marks))
  end subroutine

  !> A pointer component, allocated likewise. It owns its target, unless it is marked `deepmap_view`. With `deepmap_plain`
  !> it holds a device address; with that and `deepmap_owning` it owns a target of an undescribed type with no links.
  subroutine show_pointer(d, name, x, marks)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    class(*), target :: x(..)
    integer(c_int), optional, intent(in) :: marks
    call c_component(d%lesson, name, inspected(x), in_pointer, given(marks))
  end subroutine

  !> A class may be abstract, so it is found without allocating it:
  !> `do while (d%class('model', allocated(x%model), rank=0)); end do`.
  logical function seek_class(d, name, is_set, rank, marks)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    logical, intent(in) :: is_set
    integer(c_int), intent(in) :: rank
    integer(c_int), optional, intent(in) :: marks
    seek_class = c_search(d%lesson, name, merge(1, 0, is_set), in_class, rank, given(marks)) /= 0
  end function

  !> The same for `class(*)`.
  logical function seek_unlimited(d, name, is_set, rank, marks)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    logical, intent(in) :: is_set
    integer(c_int), intent(in) :: rank
    integer(c_int), optional, intent(in) :: marks
    seek_unlimited = c_search(d%lesson, name, merge(1, 0, is_set), in_unlimited, rank, given(marks)) /= 0
  end function

  !> The same for a procedure pointer, which is null on the device.
  logical function seek_procedure(d, name, is_set)
    class(deepmap_description), intent(inout) :: d
    character(len=*), intent(in) :: name
    logical, intent(in) :: is_set
    seek_procedure = c_search(d%lesson, name, merge(1, 0, is_set), in_procedure, 0, 0) /= 0
  end function

  !> Ends the description. A mistake in it is reported by the first call that maps the type.
  subroutine finish(d, rest)
    class(deepmap_description), intent(inout) :: d
    integer(c_int), optional, intent(in) :: rest
    if (.not. c_associated(d%lesson)) return
    call c_finish(d%lesson, given(rest))
    d%lesson = c_null_ptr
    call end_turn()
  end subroutine

  integer(c_int) function given(marks)
    integer(c_int), optional, intent(in) :: marks
    given = 0
    if (present(marks)) given = marks
  end function

  subroutine verify_compiler()
    enum, bind(C)
      enumerator :: of_intrinsic, of_derived, of_class, of_unlimited, of_text
    end enum
    integer(c_intptr_t), parameter :: lower(2) = [5, -3]
    logical, save :: is_verified = .false.
    real(c_double), target, save :: grid(4, 6)
    type(with_scalar), target, save :: scalar
    type(with_section), target, save :: section
    type(with_text), target, save :: text
    type(with_cells), target, save :: cells
    type(with_class), target, save :: family
    type(with_anything), target, save :: anything

    if (is_verified) return
    is_verified = .true.
    allocate (scalar%it, cells%it(5:7))
    allocate (character(len=11) :: text%it)
    allocate (wide_cell :: family%it(5:6), anything%it)
    section%it(5:, -3:) => grid(4:1:-1, 2:6:2)
    call probe(inspected(scalar), inspected(scalar%it), of_intrinsic, lower)
    call probe(inspected(section), inspected(grid(4:1:-1, 2:6:2)), of_intrinsic, lower)
    call probe(inspected(text), inspected(text%it), of_text, lower)
    call probe(inspected(cells), inspected(cells%it), of_derived, lower)
    call probe(inspected(anything), inspected(anything%it), of_unlimited, lower)
    call probe(inspected(family), inspected(family%it), of_class, lower)
  end subroutine
end module deepmap_descriptions
