! What the OpenACC and OpenMP modules share: the end of their declarations, and their first procedures.
  integer(c_int), parameter :: loops_on_host = 0, loops_on_gpu = 1, loops_on_emulator = 2

  !> deepmap.h explains each routine.
  type, bind(C) :: c_runtime
    type(c_ptr) :: name = c_null_ptr
    type(c_funptr) :: device_count = c_null_funptr, device = c_null_funptr, start = c_null_funptr, &
      probe = c_null_funptr, wait = c_null_funptr, is_present = c_null_funptr, map = c_null_funptr, &
      unmap = c_null_funptr, attach = c_null_funptr, unmap_holder = c_null_funptr
  end type

  interface
    integer(c_int) function deepmap_call_use_runtime(call, runtime) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_runtime), intent(in) :: runtime
    end function

    integer(c_int) function deepmap_call_check_loops(call, place) bind(C)
      import
      type(c_call), intent(in) :: call
      integer(c_int), value :: place
    end function
  end interface

contains

  recursive subroutine use_runtime(name, routines, stat, errmsg)
    character(len=*), intent(in) :: name
    type(c_runtime), value :: routines
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(deepmap_site) :: site
    site = deepmap_site(name)
    routines%name = site%name
    call conclude(deepmap_call_use_runtime(c_call(site%name), routines), stat, errmsg)
  end subroutine

  !> For the probe: `written` is what the host sees of a 1 that a region wrote to data that was only copied in.
  recursive subroutine deepmap_check_probe(place, written, stat, errmsg)
    character(len=*), intent(in) :: place
    integer, intent(in) :: written
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(deepmap_site) :: site
    site = deepmap_site(place)
    call conclude(deepmap_call_check_loops(c_call(site%name), merge(loops_on_gpu, loops_on_host, written == 0)), &
      stat, errmsg)
  end subroutine
