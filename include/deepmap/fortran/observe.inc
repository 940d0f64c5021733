! Finding a wrong result: checks, comparisons and pictures. docs/debugging.md is the guide.
module deepmap_observation
  use, intrinsic :: iso_c_binding
  use deepmap_core, only: deepmap_site, object, inspected, c_call, conclude, copy_text
  implicit none
  private
  public :: deepmap_observe, deepmap_check, deepmap_compare, deepmap_dot, deepmap_dump, deepmap_findings

  !> The settings of `deepmap_observe`. Only the checker can be strict.
  integer(c_int), parameter, public :: deepmap_off = 1, deepmap_on = 2, deepmap_strict = 3

  !> How many values were compared, how many differ, and how many of those lie in arrays whose two sides hold the same
  !> values in another order. The report has a line for each component.
  type, public :: deepmap_comparison
    integer(c_size_t) :: values = 0, differing = 0, reordered = 0
    character(len=:), allocatable :: report
  end type

  type, bind(C) :: settings
    integer(c_int) :: log = 0, check = 0
    type(c_ptr) :: trace = c_null_ptr
  end type

  type, bind(C) :: tolerance
    real(c_double) :: absolute = 0, relative = 0
    integer(c_int64_t) :: ulps = 0
  end type

  type, bind(C) :: totals
    integer(c_size_t) :: values = 0, differing = 0, reordered = 0
  end type

  abstract interface
    integer(c_int) function text_call(call, text) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_ptr), intent(inout) :: text
    end function
  end interface
  procedure(text_call), bind(C) :: deepmap_call_dump, deepmap_call_findings

  interface
    integer(c_int) function deepmap_call_observe(call, chosen) bind(C)
      import
      type(c_call), intent(in) :: call
      type(settings), intent(in) :: chosen
    end function

    subroutine c_check(x, at, stat, errmsg) bind(C, name='deepmap_fortran_check')
      import
      type(object), intent(in) :: x
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine

    subroutine c_compare(x, limits, found, report, at, stat, errmsg) bind(C, name='deepmap_fortran_compare')
      import
      type(object), intent(in) :: x
      type(tolerance), intent(in) :: limits
      type(totals), intent(inout) :: found
      type(c_ptr), intent(inout) :: report
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine

    subroutine c_dot(x, text, at, stat, errmsg) bind(C, name='deepmap_fortran_dot')
      import
      type(object), intent(in) :: x
      type(c_ptr), intent(inout) :: text
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine

    subroutine c_free(memory) bind(C, name='free')
      import
      type(c_ptr), value :: memory
    end subroutine
  end interface

contains

  !> Sets what DEEPMAP_LOG, DEEPMAP_CHECK and DEEPMAP_TRACE set, before any other call.
  recursive subroutine deepmap_observe(log, check, trace, stat, errmsg)
    integer(c_int), optional, intent(in) :: log, check
    character(len=*), optional, intent(in) :: trace
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    character(kind=c_char, len=:), allocatable, target :: file
    type(settings) :: chosen
    if (present(log)) chosen%log = log
    if (present(check)) chosen%check = check
    if (present(trace)) then
      file = trim(trace) // c_null_char
      chosen%trace = c_loc(file(1:1))
    end if
    call conclude(deepmap_call_observe(c_call(), chosen), stat, errmsg)
  end subroutine

  !> Says that a kernel is about to use `x`. With the checker off, it does nothing.
  recursive subroutine deepmap_check(x, at, stat, errmsg)
    class(*), target :: x(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_check(inspected(x), at, stat, errmsg)
  end subroutine

  !> Compares the host's values with the device's, and changes neither. Two numbers agree if they meet any tolerance.
  recursive subroutine deepmap_compare(x, comparison, absolute, relative, ulps, at, stat, errmsg)
    class(*), target :: x(..)
    type(deepmap_comparison), intent(out) :: comparison
    real(c_double), optional, intent(in) :: absolute, relative
    integer, optional, intent(in) :: ulps
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(tolerance) :: limits
    type(totals) :: found
    type(c_ptr) :: report
    if (present(absolute)) limits%absolute = absolute
    if (present(relative)) limits%relative = relative
    if (present(ulps)) limits%ulps = ulps
    report = c_null_ptr
    call c_compare(inspected(x), limits, found, report, at, stat, errmsg)
    comparison%values = found%values
    comparison%differing = found%differing
    comparison%reordered = found%reordered
    call take(report, comparison%report)
  end subroutine

  !> The mapped graph of `x` in Graphviz's DOT.
  recursive subroutine deepmap_dot(x, text, at, stat, errmsg)
    class(*), target :: x(..)
    character(len=:), allocatable, intent(out) :: text
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(c_ptr) :: found
    found = c_null_ptr
    call c_dot(inspected(x), found, at, stat, errmsg)
    call take(found, text)
  end subroutine

  !> The present table, with a line for each entry.
  recursive subroutine deepmap_dump(text, stat, errmsg)
    character(len=:), allocatable, intent(out) :: text
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call ask(deepmap_call_dump, text, stat, errmsg)
  end subroutine

  !> What the checker has found, with a line for each finding.
  recursive subroutine deepmap_findings(text, stat, errmsg)
    character(len=:), allocatable, intent(out) :: text
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call ask(deepmap_call_findings, text, stat, errmsg)
  end subroutine

  recursive subroutine ask(question, text, stat, errmsg)
    procedure(text_call) :: question
    character(len=:), allocatable, intent(out) :: text
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(c_ptr) :: found
    found = c_null_ptr
    call conclude(question(c_call(), found), stat, errmsg)
    call take(found, text)
  end subroutine

  !> Moves a text from `malloc` into Fortran.
  recursive subroutine take(found, text)
    type(c_ptr), intent(in) :: found
    character(len=:), allocatable, intent(out) :: text
    call copy_text(found, text)
    call c_free(found)
  end subroutine
end module deepmap_observation
