! Pointers that hold device addresses, and arguments that gfortran passes wrongly. Those either work or are refused.
program pointers
  use, intrinsic :: iso_c_binding
  use deepmap
  use harness
  use pointer_types
  use pointer_types_deepmap
  implicit none
  real(dp), target :: numbers(4) = 0

  if (command_argument_count() > 0) print *, is_present_from_zero(numbers)
  call plain_pointers()
  call components_of_mapped_arrays()
  call components_of_absent_arrays()
  call intrinsic_components()
  call assumed_size()
  call finish()

contains

  subroutine plain_pointers()
    real(dp), target :: pool(6)
    real(dp), pointer :: pool_d(:)
    character(len=5), pointer :: letters_d
    type(workspace_t), target :: work
    type(workspace_t), pointer :: work_d

    call start('plain pointers')
    pool = 0
    call deepmap_copyin(pool)
    call deepmap_deviceptr(pool, pool_d)
    work%u = [1]
    work%array(0:) => pool_d(1:3)
    work%scalar => pool_d(4)
    call c_f_pointer(c_loc(pool_d(5)), work%parts, [1])
    call c_f_pointer(c_loc(pool_d(6)), letters_d)
    work%text => letters_d
    call deepmap_copyin(work)
    call c_f_pointer(seen(deepmap_device_address(work), storage_size(work)), work_d)
    call set(work_d%array(0:1), 1.0_dp)
    call set(work_d%scalar, 2.0_dp)
    call set(work_d%parts(1)%value, 3.0_dp)
    call check(associated(work_d%text, letters_d) .and. len(work_d%text) == 5, 'a text keeps its address and length')

    work%array => pool_d(3:3)
    call deepmap_update_device(work, only='array')
    call c_f_pointer(seen(deepmap_device_address(work), storage_size(work)), work_d)
    call set(work_d%array, 4.0_dp)
    call deepmap_copyout(work)
    call check(associated(work%scalar, pool_d(4)), 'the host keeps the address too')
    call deepmap_copyout(pool)
    call check(same(pool, real([1, 1, 4, 2, 3, 0], dp)), 'kernels write where the pointers lead')
  end subroutine

  !> Unless the last call was refused, `found` must be 1 throughout.
  subroutine check_right_or_refused(found, claim)
    real(dp), intent(in) :: found(:)
    character(len=*), intent(in) :: claim
    if (stat == deepmap_ok) then
      call check(same(found, 1.0_dp), claim)
    else
      call check_error(deepmap_error_invalid_argument, 'component of an array')
    end if
  end subroutine

  subroutine components_of_mapped_arrays()
    type(cell_t), target :: cells(3)
    type(wide_part_t), target :: wide(3)
    type(part_t), pointer :: p(:)

    call start('components of mapped arrays')
    cells = cell_t(1, part_t(1), part_t(1), point_t(1))
    wide = wide_part_t(1, 1)
    call deepmap_copyin(cells)
    call deepmap_copyin(wide)
    cells = cell_t(0, part_t(), part_t(), point_t())
    wide = wide_part_t()
    p => cells%part
    call deepmap_update_self(p, stat=stat, errmsg=message)
    call check_right_or_refused(cells%part%value, 'each part comes back')
    call deepmap_update_self_object(p(1:2), stat=stat, errmsg=message)
    call check_right_or_refused(cells(1:2)%part%value, 'two parts come back')
    p => wide%part_t
    call deepmap_update_self(p, stat=stat, errmsg=message)
    call check_right_or_refused(wide%value, 'each parent comes back')
    call check(same(cells%pair(1)%value, 0.0_dp) .and. same(wide%extra, 0.0_dp), 'nothing else does')

    p => cells(2)%pair
    call deepmap_update_self(p)
    call deepmap_update_self(cells(3)%pair(2:1:-1))
    call check(same(cells%pair(2)%value, [0.0_dp, 1.0_dp, 1.0_dp]), 'an array within one element is no such case')
    call deepmap_delete(cells)
    call deepmap_delete(wide)
  end subroutine

  subroutine components_of_absent_arrays()
    type(cell_t), target :: cells(3)
    type(point_t), target :: from_zero(0:2)
    type(part_t), pointer :: p(:), p_d(:)
    type(point_t), pointer :: points(:)

    call start('components of absent arrays')
    p => cells%part
    call deepmap_deviceptr(p, p_d, stat=stat, errmsg=message)
    call check(stat == deepmap_error_invalid_argument, 'a device pointer cannot have gaps')

    cells%point%value = 1
    points => cells%point
    call round_trip(points)
    call check_right_or_refused(cells%point%value, 'points behind a dummy pointer come back')
    cells%point%value = 1
    call deepmap_copyin(cells%point, stat=stat, errmsg=message)
    cells%point%value = 0
    if (stat == deepmap_ok) call deepmap_copyout(cells%point)
    call check_right_or_refused(cells%point%value, 'points come back')

    from_zero = point_t(1)
    points => from_zero
    call round_trip(points)
    call check(stat == deepmap_ok .and. same(from_zero%value, 1.0_dp), 'a lower bound of 0 makes no temporary')
    call deepmap_copyin(from_zero)
    call deepmap_delete(from_zero)
  end subroutine

  subroutine round_trip(points)
    type(point_t), pointer, intent(in) :: points(:)
    integer :: k
    call deepmap_copyin(points, stat=stat, errmsg=message)
    if (stat /= deepmap_ok) return
    do k = lbound(points, 1), ubound(points, 1)
      points(k)%value = 0
    end do
    call deepmap_copyout(points)
  end subroutine

  subroutine intrinsic_components()
    type(small_t), target :: small(3)
    real(c_float), pointer :: ys(:)
    type(c_ptr) :: device

    call start('intrinsic components')
    small = small_t(1, 1)
    call deepmap_copyin(small)
    small = small_t()
    call deepmap_update_self_object(small%y, stat=stat, errmsg=message)
    call check_right_or_refused(real(small%y, dp), 'the components of small elements come back')
    ys => small%y
    call deepmap_update_self_object(ys, stat=stat, errmsg=message)
    if (stat /= deepmap_ok) call check_error(deepmap_error_invalid_argument, 'Pass cells, with only=')
    call check(all(nint(small%x) == 0), 'their neighbours stay')
    call deepmap_deviceptr(ys, device)
    call check(c_associated(device, deepmap_device_address(small(1)%y)), 'the pointer has its first address')
    call deepmap_delete(small)
  end subroutine

  logical function is_present_from_zero(a)
    real(dp), target :: a(0:*)
    is_present_from_zero = deepmap_is_present(a)
  end function

  subroutine point_from_zero(a, device)
    real(dp), target :: a(0:*)
    real(dp), pointer :: device(:)
    call deepmap_deviceptr(a, device, [0], stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_deviceptr(a(0:3), device, [0])
  end subroutine

  subroutine assumed_size()
    real(dp), pointer :: device(:)
    real(dp), allocatable :: from_zero(:)

    call start('assumed size')
    call deepmap_copyin(numbers)
    call point_from_zero(numbers, device)
    call check(lbound(device, 1) == 0 .and. ubound(device, 1) == 3, 'a section of it has a device pointer')
    call deepmap_delete(numbers)
    allocate (from_zero(0:-1))
    call deepmap_deviceptr(from_zero, device, [0])
    call check(size(device) == 0, 'so has an empty array with the same bounds')
  end subroutine
end program
