! Devices, queues and managed memory: the C interface, with `stat=` and `errmsg=`.
module deepmap_devices
  use, intrinsic :: iso_c_binding
  use deepmap_core
  implicit none
  private
  public :: deepmap_set_device, deepmap_device_name, deepmap_on_gpu, deepmap_get_statistics, deepmap_trim
  public :: deepmap_create_queue, deepmap_destroy_queue, deepmap_stream, deepmap_wait, deepmap_test
  public :: deepmap_allocate_managed, deepmap_free_managed, allocate_array

  !> The kinds of device, for `deepmap_set_device`.
  integer(c_int), parameter, public :: deepmap_device_auto = 1, deepmap_device_cuda = 2, deepmap_device_emulated = 3

  !> What the device holds now, and what it has done. deepmap.h explains each.
  type, bind(C), public :: deepmap_statistics
    integer(c_size_t) :: blocks, live_bytes, cached_bytes, peak_live_bytes, managed_bytes, cached_managed_bytes, &
      staging_bytes, bookkeeping_bytes, driver_allocations, driver_copies, prefetches, bytes_up, bytes_down
  end type

  interface deepmap_allocate_managed
    module procedure allocate_managed_bytes
  end interface

  type, bind(C) :: c_config
    integer(c_int) :: kind, number, memory = 0, threads = 0
    integer(c_intptr_t) :: cache_limit = 0, chunk_bytes = 0
  end type

  type, bind(C) :: c_device
    integer(c_int) :: kind, number
    type(c_ptr) :: name
  end type

  abstract interface
    integer(c_int) function bare_call(call) bind(C)
      import
      type(c_call), intent(in) :: call
    end function
  end interface
  procedure(bare_call), bind(C) :: deepmap_call_trim, deepmap_call_wait, deepmap_call_destroy_queue

  interface
    integer(c_int) function deepmap_call_set_device(call, config, scope) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_config), intent(in) :: config
      integer(c_int), value :: scope
    end function

    integer(c_int) function deepmap_call_get_device(call, device) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_device), intent(out) :: device
    end function

    integer(c_int) function deepmap_call_statistics(call, statistics) bind(C)
      import
      type(c_call), intent(in) :: call
      type(deepmap_statistics), intent(out) :: statistics
    end function

    integer(c_int) function deepmap_call_create_queue(call, queue) bind(C)
      import
      type(c_call), intent(in) :: call
      type(deepmap_queue), intent(out) :: queue
    end function

    integer(c_int) function deepmap_call_wrap_stream(call, stream, queue) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_ptr), value :: stream
      type(deepmap_queue), intent(out) :: queue
    end function

    integer(c_int) function deepmap_call_stream(call, stream) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_ptr), intent(out) :: stream
    end function

    integer(c_int) function deepmap_call_test(call, done) bind(C)
      import
      type(c_call), intent(in) :: call
      integer(c_int), intent(out) :: done
    end function

    integer(c_int) function deepmap_call_malloc_managed(call, bytes, alignment, host) bind(C)
      import
      type(c_call), intent(in) :: call
      integer(c_intptr_t), value :: bytes, alignment
      type(c_ptr), intent(out) :: host
    end function

    integer(c_int) function deepmap_call_free_managed(call, host) bind(C)
      import
      type(c_call), intent(in) :: call
      type(c_ptr), value :: host
    end function
  end interface

contains

  !> Chooses the device of the process. With no `number`, a GPU is that of the current context or of the MPI rank.
  recursive subroutine deepmap_set_device(kind, number, stat, errmsg)
    integer(c_int), intent(in) :: kind
    integer(c_int), optional, intent(in) :: number
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(c_config) :: config
    config%kind = kind
    config%number = -1
    if (present(number)) config%number = number
    call conclude(deepmap_call_set_device(on(), config, 0), stat, errmsg)
  end subroutine

  !> Such as "NVIDIA H100 80GB HBM3".
  recursive function deepmap_device_name() result(name)
    character(len=:), allocatable :: name
    type(c_device) :: device
    call conclude(deepmap_call_get_device(on(), device))
    call copy_text(device%name, name)
  end function

  !> False on the emulated device.
  recursive logical function deepmap_on_gpu()
    type(c_device) :: device
    call conclude(deepmap_call_get_device(on(), device))
    deepmap_on_gpu = device%kind == deepmap_device_cuda
  end function

  recursive type(deepmap_statistics) function deepmap_get_statistics() result(statistics)
    call conclude(deepmap_call_statistics(on(), statistics))
  end function

  !> Gives cached memory back.
  recursive subroutine deepmap_trim(stat, errmsg)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call conclude(deepmap_call_trim(on()), stat, errmsg)
  end subroutine

  !> Makes a queue on a new stream, or on the program's own `cudaStream_t`.
  recursive subroutine deepmap_create_queue(queue, stream, stat, errmsg)
    type(deepmap_queue), intent(out) :: queue
    type(c_ptr), optional, intent(in) :: stream
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    if (present(stream)) then
      call conclude(deepmap_call_wrap_stream(on(), stream, queue), stat, errmsg)
    else
      call conclude(deepmap_call_create_queue(on(), queue), stat, errmsg)
    end if
  end subroutine

  !> Waits for a queue, and ends it.
  recursive subroutine deepmap_destroy_queue(queue, stat, errmsg)
    type(deepmap_queue), intent(in) :: queue
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call conclude(deepmap_call_destroy_queue(on(queue)), stat, errmsg)
  end subroutine

  !> The `cudaStream_t` of a queue, to launch kernels on.
  recursive type(c_ptr) function deepmap_stream(queue) result(stream)
    type(deepmap_queue), intent(in) :: queue
    call conclude(deepmap_call_stream(on(queue), stream))
  end function

  !> Waits for a queue, or for the whole device, and brings queued downloads to the host.
  recursive subroutine deepmap_wait(queue, stat, errmsg)
    type(deepmap_queue), optional, intent(in) :: queue
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call conclude(deepmap_call_wait(on(queue)), stat, errmsg)
  end subroutine

  !> If all work on the queue is `done`, does what `deepmap_wait` does. Otherwise it returns at once.
  recursive subroutine deepmap_test(queue, done, stat, errmsg)
    type(deepmap_queue), intent(in) :: queue
    logical, intent(out) :: done
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_int) :: answer
    call conclude(deepmap_call_test(on(queue), answer), stat, errmsg)
    done = answer /= 0
  end subroutine

  recursive subroutine allocate_managed_bytes(address, bytes, stat, errmsg)
    type(c_ptr), intent(out) :: address
    integer(c_intptr_t), intent(in) :: bytes
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call conclude(deepmap_call_malloc_managed(on(), bytes, 256_c_intptr_t, address), stat, errmsg)
  end subroutine

  !> Finds the bounds and the managed memory of an array. Only a failure gives null.
  recursive subroutine allocate_array(rank, bits, upper, lower, first, extents, address, stat, errmsg)
    integer, intent(in) :: rank, bits, upper(:)
    integer, optional, intent(in) :: lower(:)
    integer, intent(out) :: first(:)
    integer(c_intptr_t), intent(out) :: extents(:)
    type(c_ptr), intent(out) :: address
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: bytes
    if (size(upper) /= rank) error stop 'deepmap_allocate_managed: upper needs one bound for each dimension'
    first = 1
    if (present(lower)) then
      if (size(lower) /= rank) error stop 'deepmap_allocate_managed: lower needs one bound for each dimension'
      first = lower
    end if
    extents = max(int(upper, c_intptr_t) - first + 1, 0_c_intptr_t)
    bytes = -1  ! Refused as an overflow.
    if (product(real(extents, c_double)) * bits < real(huge(bytes), c_double)) bytes = product(extents) * (bits / 8)
    call allocate_managed_bytes(address, bytes, stat, errmsg)
    if (bytes == 0) address = transfer(256_c_intptr_t, address)
  end subroutine

  !> Frees the whole of what `deepmap_allocate_managed` gave. Pointers to it become undefined.
  recursive subroutine deepmap_free_managed(x, stat, errmsg)
    class(*), target :: x(..)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(object) :: found
    found = inspected(x)
    call conclude(deepmap_call_free_managed(on(), transfer(found%first(1), c_null_ptr)), stat, errmsg)
  end subroutine

  recursive type(c_call) function on(queue)
    type(deepmap_queue), optional, intent(in) :: queue
    on = c_call()
    if (present(queue)) on%queue = queue
  end function
end module deepmap_devices
