! The verbs for intrinsic types of any rank. cli/src/fortran/verbs writes this file.
module deepmap_verbs
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64, real128
  use deepmap_core, only: deepmap_queue, deepmap_region, deepmap_site, object, inspected, inspected_sequence, locate, &
    located, c_deviceptr
  use deepmap_devices, only: allocate_array
  implicit none
  private

  public :: deepmap_copyin_object, deepmap_copyin_sequence
  public :: deepmap_copyin
  interface deepmap_copyin
    module procedure copyin_int8, copyin_int16, copyin_int32, copyin_int64, copyin_real32, copyin_real64, &
      copyin_real128, copyin_complex32, copyin_complex64, copyin_complex128, copyin_logical8, copyin_logical16, &
      copyin_logical32, copyin_logical64, copyin_character
  end interface

  public :: deepmap_create_object, deepmap_create_sequence
  public :: deepmap_create
  interface deepmap_create
    module procedure create_int8, create_int16, create_int32, create_int64, create_real32, create_real64, &
      create_real128, create_complex32, create_complex64, create_complex128, create_logical8, create_logical16, &
      create_logical32, create_logical64, create_character
  end interface

  public :: deepmap_copyout_object, deepmap_copyout_sequence
  public :: deepmap_copyout
  interface deepmap_copyout
    module procedure copyout_int8, copyout_int16, copyout_int32, copyout_int64, copyout_real32, copyout_real64, &
      copyout_real128, copyout_complex32, copyout_complex64, copyout_complex128, copyout_logical8, copyout_logical16, &
      copyout_logical32, copyout_logical64, copyout_character
  end interface

  public :: deepmap_delete_object, deepmap_delete_sequence
  public :: deepmap_delete
  interface deepmap_delete
    module procedure delete_int8, delete_int16, delete_int32, delete_int64, delete_real32, delete_real64, &
      delete_real128, delete_complex32, delete_complex64, delete_complex128, delete_logical8, delete_logical16, &
      delete_logical32, delete_logical64, delete_character
  end interface

  public :: deepmap_update_device_object, deepmap_update_device_sequence
  public :: deepmap_update_device
  interface deepmap_update_device
    module procedure update_device_int8, update_device_int16, update_device_int32, update_device_int64, &
      update_device_real32, update_device_real64, update_device_real128, update_device_complex32, &
      update_device_complex64, update_device_complex128, update_device_logical8, update_device_logical16, &
      update_device_logical32, update_device_logical64, update_device_character
  end interface

  public :: deepmap_update_self_object, deepmap_update_self_sequence
  public :: deepmap_update_self
  interface deepmap_update_self
    module procedure update_self_int8, update_self_int16, update_self_int32, update_self_int64, update_self_real32, &
      update_self_real64, update_self_real128, update_self_complex32, update_self_complex64, update_self_complex128, &
      update_self_logical8, update_self_logical16, update_self_logical32, update_self_logical64, update_self_character
  end interface

  public :: deepmap_begin_region_object, deepmap_begin_region_sequence
  public :: deepmap_begin_region
  interface deepmap_begin_region
    module procedure begin_region_int8, begin_region_int16, begin_region_int32, begin_region_int64, &
      begin_region_real32, begin_region_real64, begin_region_real128, begin_region_complex32, begin_region_complex64, &
      begin_region_complex128, begin_region_logical8, begin_region_logical16, begin_region_logical32, &
      begin_region_logical64, begin_region_character
  end interface

  public :: deepmap_deviceptr
  interface deepmap_deviceptr
    module procedure deviceptr_int8, deviceptr_int16, deviceptr_int32, deviceptr_int64, deviceptr_real32, &
      deviceptr_real64, deviceptr_real128, deviceptr_complex32, deviceptr_complex64, deviceptr_complex128, &
      deviceptr_logical8, deviceptr_logical16, deviceptr_logical32, deviceptr_logical64, deviceptr_from_int8, &
      deviceptr_from_int16, deviceptr_from_int32, deviceptr_from_int64, deviceptr_from_real32, deviceptr_from_real64, &
      deviceptr_from_real128, deviceptr_from_complex32, deviceptr_from_complex64, deviceptr_from_complex128, &
      deviceptr_from_logical8, deviceptr_from_logical16, deviceptr_from_logical32, deviceptr_from_logical64
  end interface

  public :: deepmap_allocate_managed
  interface deepmap_allocate_managed
    module procedure allocate_managed_int8, allocate_managed_int16, allocate_managed_int32, allocate_managed_int64, &
      allocate_managed_real32, allocate_managed_real64, allocate_managed_real128, allocate_managed_complex32, &
      allocate_managed_complex64, allocate_managed_complex128, allocate_managed_logical8, allocate_managed_logical16, &
      allocate_managed_logical32, allocate_managed_logical64
  end interface

  interface
    subroutine c_copyin(x, async, at, stat, errmsg) bind(C, name='deepmap_fortran_copyin')
      import
      type(object), intent(in) :: x
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_create(x, async, at, stat, errmsg) bind(C, name='deepmap_fortran_create')
      import
      type(object), intent(in) :: x
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_copyout(x, release, async, at, stat, errmsg) bind(C, name='deepmap_fortran_copyout')
      import
      type(object), intent(in) :: x
      integer(c_int), optional, intent(in) :: release
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_delete(x, release, async, at, stat, errmsg) bind(C, name='deepmap_fortran_delete')
      import
      type(object), intent(in) :: x
      integer(c_int), optional, intent(in) :: release
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_update_device(x, parts, only, except, async, at, stat, errmsg) bind(C, &
      name='deepmap_fortran_update_device')
      import
      type(object), intent(in) :: x
      integer(c_int), optional, intent(in) :: parts
      type(*), optional, intent(in) :: only(..)
      type(*), optional, intent(in) :: except(..)
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_update_self(x, parts, only, except, async, at, stat, errmsg) bind(C, &
      name='deepmap_fortran_update_self')
      import
      type(object), intent(in) :: x
      integer(c_int), optional, intent(in) :: parts
      type(*), optional, intent(in) :: only(..)
      type(*), optional, intent(in) :: except(..)
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_begin_region(region, x, clause, at, stat, errmsg) bind(C, name='deepmap_fortran_begin_region')
      import
      type(object), intent(in) :: x
      type(deepmap_region), intent(inout) :: region
      integer(c_int), intent(in) :: clause
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
  end interface

contains

  recursive subroutine deepmap_copyin_object(x, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(inspected(x), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_copyin_sequence(x, same, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(inspected_sequence(x, same), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_int8(x, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'integer(1)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_int16(x, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'integer(2)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_int32(x, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'integer(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_int64(x, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'integer(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_real32(x, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'real(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_real64(x, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'real(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_real128(x, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'real(16)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_complex32(x, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'complex(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_complex64(x, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'complex(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_complex128(x, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'complex(16)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_logical8(x, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'logical(1)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_logical16(x, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'logical(2)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_logical32(x, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'logical(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_logical64(x, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'logical(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyin_character(x, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(located(x, 'character'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_create_object(x, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(inspected(x), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_create_sequence(x, same, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(inspected_sequence(x, same), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_int8(x, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'integer(1)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_int16(x, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'integer(2)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_int32(x, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'integer(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_int64(x, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'integer(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_real32(x, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'real(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_real64(x, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'real(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_real128(x, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'real(16)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_complex32(x, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'complex(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_complex64(x, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'complex(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_complex128(x, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'complex(16)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_logical8(x, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'logical(1)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_logical16(x, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'logical(2)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_logical32(x, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'logical(4)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_logical64(x, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'logical(8)'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine create_character(x, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(located(x, 'character'), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_copyout_object(x, release, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(inspected(x), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_copyout_sequence(x, same, release, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(inspected_sequence(x, same), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_int8(x, release, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'integer(1)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_int16(x, release, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'integer(2)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_int32(x, release, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'integer(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_int64(x, release, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'integer(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_real32(x, release, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'real(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_real64(x, release, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'real(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_real128(x, release, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'real(16)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_complex32(x, release, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'complex(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_complex64(x, release, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'complex(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_complex128(x, release, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'complex(16)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_logical8(x, release, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'logical(1)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_logical16(x, release, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'logical(2)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_logical32(x, release, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'logical(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_logical64(x, release, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'logical(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine copyout_character(x, release, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyout(located(x, 'character'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_delete_object(x, release, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(inspected(x), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_delete_sequence(x, same, release, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(inspected_sequence(x, same), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_int8(x, release, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'integer(1)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_int16(x, release, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'integer(2)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_int32(x, release, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'integer(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_int64(x, release, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'integer(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_real32(x, release, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'real(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_real64(x, release, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'real(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_real128(x, release, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'real(16)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_complex32(x, release, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'complex(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_complex64(x, release, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'complex(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_complex128(x, release, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'complex(16)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_logical8(x, release, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'logical(1)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_logical16(x, release, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'logical(2)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_logical32(x, release, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'logical(4)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_logical64(x, release, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'logical(8)'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine delete_character(x, release, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: release
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_delete(located(x, 'character'), release, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_update_device_object(x, parts, only, except, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(inspected(x), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_update_device_sequence(x, same, parts, only, except, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(inspected_sequence(x, same), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_int8(x, parts, only, except, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'integer(1)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_int16(x, parts, only, except, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'integer(2)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_int32(x, parts, only, except, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'integer(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_int64(x, parts, only, except, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'integer(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_real32(x, parts, only, except, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'real(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_real64(x, parts, only, except, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'real(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_real128(x, parts, only, except, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'real(16)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_complex32(x, parts, only, except, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'complex(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_complex64(x, parts, only, except, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'complex(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_complex128(x, parts, only, except, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'complex(16)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_logical8(x, parts, only, except, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'logical(1)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_logical16(x, parts, only, except, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'logical(2)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_logical32(x, parts, only, except, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'logical(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_logical64(x, parts, only, except, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'logical(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_device_character(x, parts, only, except, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_device(located(x, 'character'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_update_self_object(x, parts, only, except, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(inspected(x), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_update_self_sequence(x, same, parts, only, except, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target, dimension(..) :: same
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(inspected_sequence(x, same), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_int8(x, parts, only, except, async, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'integer(1)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_int16(x, parts, only, except, async, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'integer(2)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_int32(x, parts, only, except, async, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'integer(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_int64(x, parts, only, except, async, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'integer(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_real32(x, parts, only, except, async, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'real(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_real64(x, parts, only, except, async, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'real(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_real128(x, parts, only, except, async, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'real(16)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_complex32(x, parts, only, except, async, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'complex(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_complex64(x, parts, only, except, async, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'complex(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_complex128(x, parts, only, except, async, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'complex(16)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_logical8(x, parts, only, except, async, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'logical(1)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_logical16(x, parts, only, except, async, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'logical(2)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_logical32(x, parts, only, except, async, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'logical(4)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_logical64(x, parts, only, except, async, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'logical(8)'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine update_self_character(x, parts, only, except, async, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    integer(c_int), optional, intent(in) :: parts
    character(len=*), optional, intent(in) :: only
    character(len=*), optional, intent(in) :: except
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_update_self(located(x, 'character'), parts, only, except, async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_begin_region_object(region, x, clause, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, inspected(x), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_begin_region_sequence(region, x, same, clause, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    type(*), target, dimension(..) :: same
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, inspected_sequence(x, same), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_int8(region, x, clause, at, stat, errmsg)
    integer(int8), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'integer(1)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_int16(region, x, clause, at, stat, errmsg)
    integer(int16), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'integer(2)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_int32(region, x, clause, at, stat, errmsg)
    integer(int32), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'integer(4)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_int64(region, x, clause, at, stat, errmsg)
    integer(int64), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'integer(8)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_real32(region, x, clause, at, stat, errmsg)
    real(real32), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'real(4)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_real64(region, x, clause, at, stat, errmsg)
    real(real64), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'real(8)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_real128(region, x, clause, at, stat, errmsg)
    real(real128), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'real(16)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_complex32(region, x, clause, at, stat, errmsg)
    complex(real32), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'complex(4)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_complex64(region, x, clause, at, stat, errmsg)
    complex(real64), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'complex(8)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_complex128(region, x, clause, at, stat, errmsg)
    complex(real128), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'complex(16)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_logical8(region, x, clause, at, stat, errmsg)
    logical(int8), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'logical(1)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_logical16(region, x, clause, at, stat, errmsg)
    logical(int16), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'logical(2)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_logical32(region, x, clause, at, stat, errmsg)
    logical(int32), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'logical(4)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_logical64(region, x, clause, at, stat, errmsg)
    logical(int64), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'logical(8)'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine begin_region_character(region, x, clause, at, stat, errmsg)
    character(len=*), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, located(x, 'character'), clause, at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_int8(x, device, at, stat, errmsg)
    integer(int8), pointer, intent(in) :: x(..)
    integer(int8), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_int8(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_int8(x, device, lower, at, stat, errmsg)
    integer(int8), target :: x(..)
    integer(int8), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_int8(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_int8(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    integer(int8), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_int8(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_int8(x, upper, lower, stat, errmsg)
    integer(int8), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(int8), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_int8(x, address, first, extents)
  end subroutine

  recursive subroutine point_int8(p, address, l, n)
    integer(int8), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    integer(int8), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_int16(x, device, at, stat, errmsg)
    integer(int16), pointer, intent(in) :: x(..)
    integer(int16), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_int16(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_int16(x, device, lower, at, stat, errmsg)
    integer(int16), target :: x(..)
    integer(int16), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_int16(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_int16(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    integer(int16), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_int16(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_int16(x, upper, lower, stat, errmsg)
    integer(int16), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(int16), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_int16(x, address, first, extents)
  end subroutine

  recursive subroutine point_int16(p, address, l, n)
    integer(int16), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    integer(int16), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_int32(x, device, at, stat, errmsg)
    integer(int32), pointer, intent(in) :: x(..)
    integer(int32), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_int32(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_int32(x, device, lower, at, stat, errmsg)
    integer(int32), target :: x(..)
    integer(int32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_int32(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_int32(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    integer(int32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_int32(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_int32(x, upper, lower, stat, errmsg)
    integer(int32), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(int32), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_int32(x, address, first, extents)
  end subroutine

  recursive subroutine point_int32(p, address, l, n)
    integer(int32), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    integer(int32), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_int64(x, device, at, stat, errmsg)
    integer(int64), pointer, intent(in) :: x(..)
    integer(int64), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_int64(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_int64(x, device, lower, at, stat, errmsg)
    integer(int64), target :: x(..)
    integer(int64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_int64(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_int64(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    integer(int64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_int64(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_int64(x, upper, lower, stat, errmsg)
    integer(int64), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(int64), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_int64(x, address, first, extents)
  end subroutine

  recursive subroutine point_int64(p, address, l, n)
    integer(int64), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    integer(int64), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_real32(x, device, at, stat, errmsg)
    real(real32), pointer, intent(in) :: x(..)
    real(real32), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_real32(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_real32(x, device, lower, at, stat, errmsg)
    real(real32), target :: x(..)
    real(real32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_real32(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_real32(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    real(real32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_real32(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_real32(x, upper, lower, stat, errmsg)
    real(real32), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    real(real32), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_real32(x, address, first, extents)
  end subroutine

  recursive subroutine point_real32(p, address, l, n)
    real(real32), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    real(real32), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_real64(x, device, at, stat, errmsg)
    real(real64), pointer, intent(in) :: x(..)
    real(real64), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_real64(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_real64(x, device, lower, at, stat, errmsg)
    real(real64), target :: x(..)
    real(real64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_real64(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_real64(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    real(real64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_real64(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_real64(x, upper, lower, stat, errmsg)
    real(real64), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    real(real64), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_real64(x, address, first, extents)
  end subroutine

  recursive subroutine point_real64(p, address, l, n)
    real(real64), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    real(real64), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_real128(x, device, at, stat, errmsg)
    real(real128), pointer, intent(in) :: x(..)
    real(real128), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_real128(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_real128(x, device, lower, at, stat, errmsg)
    real(real128), target :: x(..)
    real(real128), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_real128(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_real128(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    real(real128), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_real128(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_real128(x, upper, lower, stat, errmsg)
    real(real128), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    real(real128), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_real128(x, address, first, extents)
  end subroutine

  recursive subroutine point_real128(p, address, l, n)
    real(real128), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    real(real128), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_complex32(x, device, at, stat, errmsg)
    complex(real32), pointer, intent(in) :: x(..)
    complex(real32), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_complex32(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_complex32(x, device, lower, at, stat, errmsg)
    complex(real32), target :: x(..)
    complex(real32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_complex32(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_complex32(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    complex(real32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_complex32(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_complex32(x, upper, lower, stat, errmsg)
    complex(real32), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    complex(real32), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_complex32(x, address, first, extents)
  end subroutine

  recursive subroutine point_complex32(p, address, l, n)
    complex(real32), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    complex(real32), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_complex64(x, device, at, stat, errmsg)
    complex(real64), pointer, intent(in) :: x(..)
    complex(real64), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_complex64(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_complex64(x, device, lower, at, stat, errmsg)
    complex(real64), target :: x(..)
    complex(real64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_complex64(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_complex64(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    complex(real64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_complex64(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_complex64(x, upper, lower, stat, errmsg)
    complex(real64), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    complex(real64), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_complex64(x, address, first, extents)
  end subroutine

  recursive subroutine point_complex64(p, address, l, n)
    complex(real64), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    complex(real64), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_complex128(x, device, at, stat, errmsg)
    complex(real128), pointer, intent(in) :: x(..)
    complex(real128), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_complex128(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_complex128(x, device, lower, at, stat, errmsg)
    complex(real128), target :: x(..)
    complex(real128), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_complex128(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_complex128(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    complex(real128), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_complex128(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_complex128(x, upper, lower, stat, errmsg)
    complex(real128), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    complex(real128), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_complex128(x, address, first, extents)
  end subroutine

  recursive subroutine point_complex128(p, address, l, n)
    complex(real128), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    complex(real128), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_logical8(x, device, at, stat, errmsg)
    logical(int8), pointer, intent(in) :: x(..)
    logical(int8), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_logical8(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_logical8(x, device, lower, at, stat, errmsg)
    logical(int8), target :: x(..)
    logical(int8), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_logical8(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_logical8(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    logical(int8), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_logical8(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_logical8(x, upper, lower, stat, errmsg)
    logical(int8), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    logical(int8), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_logical8(x, address, first, extents)
  end subroutine

  recursive subroutine point_logical8(p, address, l, n)
    logical(int8), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    logical(int8), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_logical16(x, device, at, stat, errmsg)
    logical(int16), pointer, intent(in) :: x(..)
    logical(int16), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_logical16(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_logical16(x, device, lower, at, stat, errmsg)
    logical(int16), target :: x(..)
    logical(int16), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_logical16(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_logical16(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    logical(int16), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_logical16(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_logical16(x, upper, lower, stat, errmsg)
    logical(int16), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    logical(int16), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_logical16(x, address, first, extents)
  end subroutine

  recursive subroutine point_logical16(p, address, l, n)
    logical(int16), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    logical(int16), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_logical32(x, device, at, stat, errmsg)
    logical(int32), pointer, intent(in) :: x(..)
    logical(int32), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_logical32(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_logical32(x, device, lower, at, stat, errmsg)
    logical(int32), target :: x(..)
    logical(int32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_logical32(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_logical32(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    logical(int32), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_logical32(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_logical32(x, upper, lower, stat, errmsg)
    logical(int32), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    logical(int32), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_logical32(x, address, first, extents)
  end subroutine

  recursive subroutine point_logical32(p, address, l, n)
    logical(int32), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    logical(int32), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

  recursive subroutine deviceptr_logical64(x, device, at, stat, errmsg)
    logical(int64), pointer, intent(in) :: x(..)
    logical(int64), pointer, intent(out) :: device(..)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer :: lower(15), i
    type(object) :: found
    do i = 1, rank(x)
      lower(i) = lbound(x, i)
    end do
    call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
    call point_to_copy_logical64(found, device, lower(:rank(x)), at, stat, errmsg)
  end subroutine

  recursive subroutine deviceptr_from_logical64(x, device, lower, at, stat, errmsg)
    logical(int64), target :: x(..)
    logical(int64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call point_to_copy_logical64(located(x, ''), device, lower, at, stat, errmsg)
  end subroutine

  recursive subroutine point_to_copy_logical64(found, device, lower, at, stat, errmsg)
    type(object), intent(in) :: found
    logical(int64), pointer, intent(out) :: device(..)
    integer, intent(in) :: lower(:)
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    integer(c_intptr_t) :: extents(15)
    if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
    extents(:found%rank) = found%axes(:found%rank)%extent
    call point_logical64(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
  end subroutine

  recursive subroutine allocate_managed_logical64(x, upper, lower, stat, errmsg)
    logical(int64), pointer, intent(out) :: x(..)
    integer, intent(in) :: upper(:)
    integer, optional, intent(in) :: lower(:)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    logical(int64), pointer :: element
    integer :: first(size(upper))
    integer(c_intptr_t) :: extents(size(upper))
    type(c_ptr) :: address
    call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
    call point_logical64(x, address, first, extents)
  end subroutine

  recursive subroutine point_logical64(p, address, l, n)
    logical(int64), pointer, intent(out) :: p(..)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: l(:)
    integer(c_intptr_t), intent(in) :: n(:)
    integer(c_intptr_t) :: u(15)
    logical(int64), pointer :: flat(:)
    u(:size(n)) = l + n - 1
    nullify (flat)
    if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
    select rank (p)
    rank (0); nullify (p); if (associated(flat)) p => flat(1)
    rank (1); nullify (p); if (associated(flat)) p(l(1):u(1)) => flat
    rank (2); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2)) => flat
    rank (3); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) &
      => flat
    rank (7); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7)) => flat
    rank (8); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8)) => flat
    rank (9); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9)) => flat
    rank (10); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10)) => flat
    rank (11); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11)) => flat
    rank (12); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12)) => flat
    rank (13); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13)) => flat
    rank (14); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14)) => flat
    rank (15); nullify (p); if (associated(flat)) p(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), &
      l(7):u(7), l(8):u(8), l(9):u(9), l(10):u(10), l(11):u(11), l(12):u(12), l(13):u(13), l(14):u(14), l(15):u(15)) &
      => flat
    end select
  end subroutine

end module deepmap_verbs

! All that generated verbs of explicit rank need. Each of them reads this module, so it is kept small.
module deepmap_ranks
  use, intrinsic :: iso_c_binding, only: c_int
  use deepmap_core, only: deepmap_queue, deepmap_region, deepmap_site, object, inspected_ranked
  implicit none

  type :: element
  end type

  ! Each has the bytes of the descriptor that a compiler passes to a class dummy of its rank.
  type :: deepmap_rank1
    class(element), pointer :: array(:)
  end type
  type :: deepmap_rank2
    class(element), pointer :: array(:, :)
  end type
  type :: deepmap_rank3
    class(element), pointer :: array(:, :, :)
  end type
  type :: deepmap_rank4
    class(element), pointer :: array(:, :, :, :)
  end type
  type :: deepmap_rank5
    class(element), pointer :: array(:, :, :, :, :)
  end type
  type :: deepmap_rank6
    class(element), pointer :: array(:, :, :, :, :, :)
  end type
  type :: deepmap_rank7
    class(element), pointer :: array(:, :, :, :, :, :, :)
  end type

  interface
    subroutine c_copyin(x, async, at, stat, errmsg) bind(C, name='deepmap_fortran_copyin')
      import
      type(object), intent(in) :: x
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_create(x, async, at, stat, errmsg) bind(C, name='deepmap_fortran_create')
      import
      type(object), intent(in) :: x
      type(deepmap_queue), optional, intent(in) :: async
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
    subroutine c_begin_region(region, x, clause, at, stat, errmsg) bind(C, name='deepmap_fortran_begin_region')
      import
      type(object), intent(in) :: x
      type(deepmap_region), intent(inout) :: region
      integer(c_int), intent(in) :: clause
      type(deepmap_site), optional, intent(in) :: at
      integer(c_int), optional, intent(out) :: stat
      type(*), optional, intent(inout) :: errmsg(..)
    end subroutine
  end interface

contains

  recursive subroutine deepmap_copyin_ranked(x, own, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target :: own
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_copyin(inspected_ranked(x, own), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_create_ranked(x, own, async, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(*), target :: own
    type(deepmap_queue), optional, intent(in) :: async
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_create(inspected_ranked(x, own), async, at, stat, errmsg)
  end subroutine

  recursive subroutine deepmap_begin_region_ranked(region, x, own, clause, at, stat, errmsg)
    class(*), target, asynchronous :: x(..)
    type(deepmap_region), intent(inout) :: region
    type(*), target :: own
    integer(c_int), intent(in) :: clause
    type(deepmap_site), optional, intent(in) :: at
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call c_begin_region(region, inspected_ranked(x, own), clause, at, stat, errmsg)
  end subroutine

end module deepmap_ranks
