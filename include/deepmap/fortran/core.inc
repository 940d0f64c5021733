! The constants and handles, and the verbs that need no description of their argument.
module deepmap_core
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: compiler_version, int8, int16, int32, int64, real32, real64, real128
  implicit none
  private
  public :: deepmap_site, deepmap_is_present, deepmap_deviceptr, deepmap_device_address, deepmap_pointer_address
  public :: deepmap_scalar_address, deepmap_attach, deepmap_detach, deepmap_end_region
  public :: object, inspected, inspected_ranked, inspected_sequence, locate, located, c_deviceptr, c_call, conclude
  public :: copy_text

  !> The values of `stat`.
  integer(c_int), parameter, public :: deepmap_ok = 0, deepmap_error_invalid_argument = 1, &
    deepmap_error_not_present = 2, deepmap_error_overlap = 3, deepmap_error_unsent = 4, &
    deepmap_error_would_discard = 5, deepmap_error_link_changed = 6, deepmap_error_unnamed_bytes = 7, &
    deepmap_error_invalid_value = 8, deepmap_error_ambiguous_view = 9, deepmap_error_description = 10, &
    deepmap_error_unavailable = 11, deepmap_error_limit = 12, deepmap_error_reentered = 13, &
    deepmap_error_out_of_memory = 14, deepmap_error_device = 15, deepmap_error_no_device = 16, &
    deepmap_error_internal = 17, deepmap_error_finding = 18, deepmap_error_unreadable = 19, deepmap_error_forked = 20

  !> The `parts` of an update. `deepmap_discard` may be added to `deepmap_links`.
  integer(c_int), parameter, public :: deepmap_shallow = 1, deepmap_links = 2, deepmap_discard = 4

  !> The `release` that takes all of a count.
  integer(c_int), parameter, public :: deepmap_finalize = 1

  !> The clauses of a region.
  integer(c_int), parameter, public :: deepmap_clause_copy = 0, deepmap_clause_copyin = 1, deepmap_clause_copyout = 2, &
    deepmap_clause_create = 3, deepmap_clause_present = 4

  !> A stream that calls can be ordered on, with `async=`.
  type, bind(C), public :: deepmap_queue
    integer(c_int64_t) :: handle = 0
  end type

  !> Holds structured counts, from `deepmap_begin_region` to `deepmap_end_region`.
  type, bind(C), public :: deepmap_region
    integer(c_int64_t) :: handle = 0
  end type

  !> A call's name for its data, and its place in the source: `at=deepmap_site('mesh', 'main.f90', 41)`.
  type, bind(C) :: deepmap_site
    type(c_ptr) :: name, file
    integer(c_int) :: line
  end type

  interface deepmap_site
    module procedure new_site
  end interface

  interface deepmap_deviceptr
    module procedure deviceptr_address
  end interface

  !> The C interface's `deepmap_call`. It is quiet, and leaves an error to `conclude`.
  type, bind(C) :: c_call
    type(c_ptr) :: name = c_null_ptr, file = c_null_ptr
    integer(c_int) :: line = 0, reporting = 1
    type(deepmap_queue) :: queue = deepmap_queue()
  end type

  type, bind(C) :: axis
    integer(c_intptr_t) :: lower, extent, stride
  end type

  !> Where a scalar or array of any type lies. Setting or copying all of one costs as much as a lookup does.
  type, bind(C) :: object
    integer(c_intptr_t) :: first(8)  ! The bytes of a reference to its first element.
    integer(c_intptr_t) :: open_ended, element_bytes, rank
    type(axis) :: axes(15)
    character(kind=c_char) :: intrinsic_name(16)
    integer(c_int) :: version, flaw
  end type

  type :: reference
    class(*), pointer :: element => null()
  end type

  abstract interface
    ! Without bind(C), the compiler passes its own descriptor.
    subroutine with_own_descriptor(x, found)
      import
      type(*), target :: x(..)
      type(object), intent(inout) :: found
    end subroutine

    subroutine with_own_class_descriptor(x, found, sample)
      import
      class(*), target :: x(..)
      type(object), intent(inout) :: found
      type(c_ptr), intent(in) :: sample
    end subroutine
  end interface

  ! An optional text is assumed-type in these, because gfortran 12 cannot pass one on to a bind(C) character argument.
  interface
    subroutine conclude(status, stat, errmsg) bind(C, name='deepmap_fortran_conclude')
      import
      integer(c_int), value :: status
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine

    !> Ends a region, and copies back what its clauses say. It ends even if that fails.
    subroutine deepmap_end_region(region, at, stat, errmsg) bind(C, name='deepmap_fortran_end_region')
      import
      type(deepmap_region), intent(inout) :: region
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine

    integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
      import
      type(c_ptr), value :: text
    end function

    type(c_ptr) function intern(text) bind(C, name='deepmap_fortran_intern')
      import
      character(kind=c_char, len=*), intent(in) :: text
    end function

    subroutine locate(x, found) bind(C, name='deepmap_fortran_locate')
      import
      type(*), target :: x(..)
      type(object), intent(out) :: found
    end subroutine

    subroutine c_sample() bind(C, name='deepmap_fortran_sample')
    end subroutine

    subroutine c_keep_sample(found, sample, bytes, has_strides_in_elements) bind(C, name='deepmap_fortran_keep_sample')
      import
      type(object), intent(inout) :: found
      type(c_ptr), value :: sample
      integer(c_size_t), value :: bytes
      integer(c_int), value :: has_strides_in_elements
    end subroutine

    subroutine c_spot_flaw() bind(C, name='deepmap_fortran_spot_flaw')
    end subroutine

    subroutine c_verify_last(found, last) bind(C, name='deepmap_fortran_verify_last')
      import
      type(object), intent(inout) :: found
      type(c_ptr), value :: last
    end subroutine

    subroutine c_verify_span(found, own) bind(C, name='deepmap_fortran_verify_span')
      import
      type(object), intent(inout) :: found
      type(*), intent(in) :: own
    end subroutine

    integer(c_int) function c_is_present(x) bind(C, name='deepmap_fortran_is_present')
      import
      type(object), intent(in) :: x
    end function

    type(c_ptr) function c_deviceptr(x, is_whole, at, stat, errmsg) bind(C, name='deepmap_fortran_deviceptr')
      import
      type(object), intent(in) :: x
      integer(c_int), value :: is_whole
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end function

    type(c_ptr) function c_scalar_deviceptr(x, bytes, at, stat, errmsg) bind(C, name='deepmap_fortran_scalar_deviceptr')
      import
      type(*), target :: x
      integer(c_size_t), value :: bytes
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end function

    subroutine c_attach(parent, component, release, async, at, stat, errmsg) bind(C, name='deepmap_fortran_attach')
      import
      type(object), intent(in) :: parent, component
      integer(c_int), optional, intent(in) :: release
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
  end interface

contains

  recursive type(deepmap_site) function new_site(name, file, line) result(site)
    character(len=*), intent(in) :: name
    character(len=*), optional, intent(in) :: file
    integer, optional, intent(in) :: line
    site%name = intern(name)
    site%file = c_null_ptr
    site%line = 0
    if (present(file)) site%file = intern(file)
    if (present(line)) site%line = line
  end function

  !> Copies a C string, without a last line feed. Null is the empty one.
  recursive subroutine copy_text(string, text)
    type(c_ptr), intent(in) :: string
    character(len=:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    integer(c_size_t) :: length
    text = ''
    if (.not. c_associated(string)) return
    length = c_strlen(string)
    if (length == 0) return
    call c_f_pointer(string, letters, [length])
    if (letters(length) == c_new_line) length = length - 1
    deallocate (text)
    allocate (character(len=length) :: text)
    text(:) = transfer(letters, text)
  end subroutine

  !> Whether the bytes of `x` lie in one block on the device. An array with no elements is present.
  recursive logical function deepmap_is_present(x)
    class(*), target :: x(..)
    type(object) :: found
    call inspect(x, found)
    deepmap_is_present = c_is_present(found) /= 0
  end function

  !> The device's address of the first element of `x`, for the argument list of a kernel.
  recursive type(c_ptr) function deepmap_device_address(x)
    class(*), target :: x(..)
    type(object) :: found
    call inspect(x, found)
    deepmap_device_address = c_deviceptr(found, 0)
  end function

  recursive subroutine deviceptr_address(x, device, at, stat, errmsg)
    class(*), target :: x(..)
    type(c_ptr), intent(out) :: device
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(object) :: found
    call inspect(x, found)
    device = c_deviceptr(found, 0, at, stat, errmsg)
  end subroutine

  !> For `c_f_pointer`: `x` must be contiguous, and only a failure gives null. `last` is the address of its last element.
  recursive type(c_ptr) function deepmap_pointer_address(x, last, at, stat, errmsg)
    class(*), target :: x(..)
    type(c_ptr), intent(in) :: last
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(object) :: found
    call inspect(x, found)
    call c_verify_last(found, last)
    deepmap_pointer_address = c_deviceptr(found, 1, at, stat, errmsg)
  end function

  !> The same for a scalar of a derived type, in less time.
  recursive type(c_ptr) function deepmap_scalar_address(x, at, stat, errmsg)
    class(*), target :: x
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    deepmap_scalar_address = c_scalar_deviceptr(x, storage_size(x, c_size_t) / 8, at, stat, errmsg)
  end function

  !> Sends one allocatable or pointer component of a mapped `parent`, with its bounds.
  recursive subroutine deepmap_attach(parent, component, async, at, stat, errmsg)
    class(*), target :: parent, component(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_attach(inspected(parent), inspected(component), async=async, at=at, stat=stat, errmsg=errmsg)
  end subroutine

  !> Ends an attach. A described component stays attached for as long as its parent is mapped.
  recursive subroutine deepmap_detach(parent, component, release, async, at, stat, errmsg)
    class(*), target :: parent, component(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_int) :: chosen
    chosen = 0
    if (present(release)) chosen = release
    call c_attach(inspected(parent), inspected(component), chosen, async, at, stat, errmsg)
  end subroutine

  !> Intrinsic data.
  recursive type(object) function located(x, name)
    type(*), target :: x(..)
    character(len=*), intent(in) :: name
    procedure(with_own_descriptor), pointer :: spot_flaw
    call locate(x, located)
    call c_f_procpointer(c_funloc(c_spot_flaw), spot_flaw)
    call spot_flaw(x, located)
    call set_name(located, name)
  end function

  recursive subroutine set_name(found, name)
    type(object), intent(inout) :: found
    character(len=*), intent(in) :: name
    integer :: i
    do i = 1, len(name)
      found%intrinsic_name(i) = name(i:i)
    end do
    found%intrinsic_name(len(name) + 1) = c_null_char
  end subroutine

  recursive type(object) function inspected(x)
    class(*), target :: x(..)
    call inspect(x, inspected)
  end function

  !> Data of a `sequence` or `bind(C)` type, twice. Only `same` shows a temporary, or the true strides.
  recursive type(object) function inspected_sequence(x, same)
    class(*), target :: x(..)
    type(*), target :: same(..)
    procedure(with_own_descriptor), pointer :: spot_flaw
    call inspect(x, inspected_sequence)
    call c_f_procpointer(c_funloc(c_spot_flaw), spot_flaw)
    call spot_flaw(same, inspected_sequence)
  end function

  !> An array of an extensible type. Only `own`, the bytes of the descriptor that its verb was given, shows the true strides.
  recursive type(object) function inspected_ranked(x, own)
    class(*), target :: x(..)
    type(*), target :: own
    ! From version 15 on, gfortran leaves a pointer's span unset here.
    logical, parameter :: passes_spans = llt(compiler_version(), 'GCC version 15')
    integer(c_intptr_t), pointer :: first
    integer, target :: nothing(0)
    call c_f_pointer(c_loc(own), first)
    if (first == 0) then  ! It is not allocated, and gfortran may not even have set its rank.
      call inspect(nothing, inspected_ranked)
    else
      call inspect(x, inspected_ranked)
      if (passes_spans) call c_verify_span(inspected_ranked, own)
    end if
  end function

  !> Data of any type. Its standard descriptor says where it lies, and one of its elements gives the type.
  recursive subroutine inspect(x, found)
    class(*), target :: x(..)
    type(object), intent(out) :: found
    type(reference), target :: sample
    procedure(with_own_class_descriptor), pointer :: sample_in_place
    logical :: has_strides_in_elements

    call locate(x, found)
    call c_f_procpointer(c_funloc(c_sample), sample_in_place)
    call sample_in_place(x, found, c_loc(sample))
    if (any(found%axes(:found%rank)%extent <= 0)) then
      found%first = 0
      return
    end if
    has_strides_in_elements = associated(sample%element)
    if (.not. associated(sample%element)) sample = first_element(x)
    call classify(sample%element, found)
    call c_keep_sample(found, c_loc(sample), storage_size(sample, c_size_t) / 8, merge(1, 0, has_strides_in_elements))
  end subroutine

  recursive type(reference) function first_element(x) result(found)
    class(*), target :: x(..)
    select rank (x)
    rank (0); found%element => x
    rank (1); found%element => x(1)
    rank (2); found%element => x(1, 1)
    rank (3); found%element => x(1, 1, 1)
    rank (4); found%element => x(1, 1, 1, 1)
    rank (5); found%element => x(1, 1, 1, 1, 1)
    rank (6); found%element => x(1, 1, 1, 1, 1, 1)
    rank (7); found%element => x(1, 1, 1, 1, 1, 1, 1)
    rank (8); found%element => x(1, 1, 1, 1, 1, 1, 1, 1)
    rank (9); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (10); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (11); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (12); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (13); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (14); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    rank (15); found%element => x(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    end select
  end function

  !> Finds the size of an element, and the name of its type if that is intrinsic.
  recursive subroutine classify(element, found)
    class(*), intent(in) :: element
    type(object), intent(inout) :: found
    integer, parameter :: ucs4 = selected_char_kind('ISO_10646')

    found%element_bytes = storage_size(element, c_intptr_t) / 8
    ! On some processors this kind is also one of those below.
    select type (element)
    type is (real(c_long_double)); call set_name(found, 'real(10)')
    type is (complex(c_long_double)); call set_name(found, 'complex(10)')
    end select
    select type (element)
    type is (integer(int8)); call set_name(found, 'integer(1)')
    type is (integer(int16)); call set_name(found, 'integer(2)')
    type is (integer(int32)); call set_name(found, 'integer(4)')
    type is (integer(int64)); call set_name(found, 'integer(8)')
    type is (integer(selected_int_kind(38))); call set_name(found, 'integer(16)')
    type is (real(real32)); call set_name(found, 'real(4)')
    type is (real(real64)); call set_name(found, 'real(8)')
    type is (real(real128)); call set_name(found, 'real(16)')
    type is (complex(real32)); call set_name(found, 'complex(4)')
    type is (complex(real64)); call set_name(found, 'complex(8)')
    type is (complex(real128)); call set_name(found, 'complex(16)')
    type is (logical(int8)); call set_name(found, 'logical(1)')
    type is (logical(int16)); call set_name(found, 'logical(2)')
    type is (logical(int32)); call set_name(found, 'logical(4)')
    type is (logical(int64)); call set_name(found, 'logical(8)')
    type is (character(len=*))
      call set_name(found, 'character')
      found%element_bytes = len(element, c_intptr_t)
    type is (character(kind=ucs4, len=*))
      call set_name(found, 'character(4)')
      found%element_bytes = 4 * len(element, c_intptr_t)
    end select
  end subroutine
end module deepmap_core
