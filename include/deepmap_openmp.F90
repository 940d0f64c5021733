! deepmap beside OpenMP offload, for Fortran: mapped data is present to the program's own target regions.
!
!   call deepmap_use_openmp()      ! once, before any mapping
!   call deepmap_copyin(mesh)
!   !$omp target teams distribute parallel do
!
! Compile this file with the program's own OpenMP and offload options. It also compiles without OpenMP.
module deepmap_openmp
  use, intrinsic :: iso_c_binding
  use deepmap_core, only: c_call, conclude, deepmap_site
#ifdef _OPENMP
  use omp_lib, only: omp_get_default_device, omp_get_num_devices, omp_is_initial_device, omp_set_default_device, &
    omp_target_associate_ptr, omp_target_disassociate_ptr, omp_target_is_present
#endif
  implicit none
  private
  public :: deepmap_use_openmp, deepmap_check_probe

  include 'deepmap/fortran/runtime.inc'

  !> Puts OpenMP and deepmap on one device, or if target regions run on the CPU, makes deepmap share host memory.
  recursive subroutine deepmap_use_openmp(stat, errmsg)
    integer(c_int), optional, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    type(c_runtime) :: routines
#ifdef _OPENMP
    ! No attachment is held: gfortran's regions set a component's address on entry, and leave it so.
    routines = c_runtime(c_null_ptr, c_funloc(device_count), c_funloc(current_device), c_funloc(start), &
      c_funloc(probe), c_funloc(wait), c_funloc(is_present), c_funloc(map), c_funloc(unmap), c_null_funptr)
#endif
    call use_runtime('OpenMP', routines, stat, errmsg)
  end subroutine

#ifdef _OPENMP
  recursive integer(c_int) function device_count() bind(C, name='')
    device_count = omp_get_num_devices()
  end function

  recursive integer(c_int) function current_device() bind(C, name='')
    current_device = omp_get_default_device()
    if (current_device >= omp_get_num_devices()) current_device = -1
  end function

  !> Any question about a device starts it.
  recursive subroutine start(device) bind(C, name='')
    integer(c_int), value :: device
    integer(c_int), target :: answer
    call omp_set_default_device(device)
    answer = is_present(c_loc(answer))
  end subroutine

  !> A write to data that is only mapped to the device reaches the host only if the region uses the host's memory.
  recursive integer(c_int) function probe() bind(C, name='')
    logical :: written(1), on_cpu(1)
    written = .false.
    on_cpu = .true.
    !$omp target map(to: written) map(tofrom: on_cpu)
    written(1) = .true.
    on_cpu(1) = omp_is_initial_device()
    !$omp end target
    probe = merge(merge(loops_on_host, loops_on_emulator, written(1)), loops_on_gpu, on_cpu(1))
  end function

  !> A region with `nowait` is a child of the task that met it.
  recursive subroutine wait() bind(C, name='')
    !$omp taskwait
  end subroutine

  recursive integer(c_int) function is_present(host) bind(C, name='')
    type(c_ptr), value :: host
    is_present = omp_target_is_present(host, omp_get_default_device())
  end function

  recursive integer(c_int) function map(host, device, bytes) bind(C, name='')
    type(c_ptr), value :: host, device
    integer(c_size_t), value :: bytes
    map = omp_target_associate_ptr(host, device, bytes, 0_c_size_t, omp_get_default_device())
  end function

  !> It fails only once the runtime has shut down, and then the mapping is gone.
  recursive subroutine unmap(host) bind(C, name='')
    type(c_ptr), value :: host
    if (omp_target_disassociate_ptr(host, omp_get_default_device()) /= 0) return
  end subroutine
#endif
end module deepmap_openmp
