! deepmap beside OpenACC, for Fortran: mapped data is present to the program's own loops.
!
!   call deepmap_use_openacc()     ! once, before any mapping
!   call deepmap_copyin(mesh)
!   !$acc parallel loop present(mesh)
!
! Compile this file with the program's own OpenACC and offload options. It also compiles without OpenACC.
module deepmap_openacc
  use, intrinsic :: iso_c_binding
  use deepmap_core, only: c_call, conclude, deepmap_site
#ifdef _OPENACC
  use openacc, only: acc_device_host, acc_device_nvidia, acc_get_device_num, acc_get_device_type, acc_get_num_devices, &
    acc_on_device, acc_set_device_num
#ifdef __GFORTRAN__
  use omp_lib, only: omp_target_associate_ptr, omp_target_disassociate_ptr
#endif
#endif
  implicit none
  private
  public :: deepmap_use_openacc, deepmap_check_probe

#ifdef _OPENACC
  ! OpenACC has these for bare addresses in C only.
  interface
    integer(c_int) function c_is_present(host, bytes) bind(C, name='acc_is_present')
      import
      type(c_ptr), value :: host
      integer(c_size_t), value :: bytes
    end function

    subroutine c_map_data(host, device, bytes) bind(C, name='acc_map_data')
      import
      type(c_ptr), value :: host, device
      integer(c_size_t), value :: bytes
    end subroutine

    subroutine c_unmap_data(host) bind(C, name='acc_unmap_data')
      import
      type(c_ptr), value :: host
    end subroutine

    subroutine c_attach(location) bind(C, name='acc_attach')
      import
      type(c_ptr), value :: location
    end subroutine
  end interface
#endif

  include 'deepmap/fortran/runtime.inc'

  !> Puts OpenACC and deepmap on one device, or if loops run on the CPU, makes deepmap share host memory.
  recursive subroutine deepmap_use_openacc(stat, errmsg)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(c_runtime) :: routines
#ifdef _OPENACC
    routines = c_runtime(c_null_ptr, c_funloc(device_count), c_funloc(current_device), c_funloc(start), &
      c_funloc(probe), c_funloc(wait), c_funloc(is_present), c_funloc(map), c_funloc(unmap), c_funloc(c_attach))
#endif
    call use_runtime('OpenACC', routines, stat, errmsg)
  end subroutine

#ifdef _OPENACC
  recursive integer(c_int) function device_count() bind(C, name='')
    device_count = acc_get_num_devices(acc_device_nvidia)
  end function

  recursive integer(c_int) function current_device() bind(C, name='')
    current_device = -1
    if (acc_get_device_type() == acc_device_nvidia) current_device = acc_get_device_num(acc_device_nvidia)
  end function

  recursive subroutine start(device) bind(C, name='')
    integer(c_int), value :: device
    call acc_set_device_num(device, acc_device_nvidia)
  end subroutine

  !> A write to data that is only copied in reaches the host if, and only if, the region uses the host's memory.
  recursive integer(c_int) function probe() bind(C, name='')
    logical :: written(1), on_cpu(1)
    written = .false.
    on_cpu = .true.
    !$acc parallel num_gangs(1) copyin(written) copy(on_cpu)
    written(1) = .true.
    on_cpu(1) = acc_on_device(acc_device_host)
    !$acc end parallel
    probe = merge(merge(loops_on_host, loops_on_emulator, written(1)), loops_on_gpu, on_cpu(1))
  end function

  !> Unlike acc_wait_all, GCC's directive also works in a thread that has not used OpenACC yet.
  recursive subroutine wait() bind(C, name='')
    !$acc wait
  end subroutine

  recursive integer(c_int) function is_present(host) bind(C, name='')
    type(c_ptr), value :: host
    is_present = c_is_present(host, 1_c_size_t)
  end function

  recursive integer(c_int) function map(host, device, bytes) bind(C, name='')
    type(c_ptr), value :: host, device
    integer(c_size_t), value :: bytes
#ifdef __GFORTRAN__
    ! GCC's acc_map_data searches all mappings. OpenMP's routine fills the same table, and does not. Its devices have
    ! other numbers only if those of another maker come first.
    integer(c_int) :: number
    number = acc_get_device_num(acc_device_nvidia)
    map = is_present(host)
    if (map /= 0) return
    if (omp_target_associate_ptr(host, device, bytes, 0_c_size_t, number) == 0) then
      if (is_present(host) /= 0) return
      map = omp_target_disassociate_ptr(host, number)
    end if
#endif
    call c_map_data(host, device, bytes)
    map = 0
  end function

  !> After acc_shutdown the mapping is gone already.
  recursive subroutine unmap(host) bind(C, name='')
    type(c_ptr), value :: host
    if (is_present(host) /= 0) call c_unmap_data(host)
  end subroutine
#endif
end module deepmap_openacc
