! Alignment, and components that a description by hand forgets.
program layouts
  use, intrinsic :: iso_c_binding
  use deepmap
  use harness
  use layout_types
  use layout_types_deepmap
  implicit none

  type :: probe_t
    real(dp) :: value = 0
    real(dp), allocatable :: history(:)
  end type

  call alignment()
  call forgotten_component()
  call finish()

contains

  logical function is_aligned(values, bytes)
    real(dp), target, intent(in) :: values(:)
    integer, intent(in) :: bytes
    integer(c_intptr_t) :: address
    address = transfer(deepmap_device_address(values), address)
    is_aligned = address /= 0 .and. modulo(address, int(bytes, c_intptr_t)) == 0
  end function

  subroutine alignment()
    type(table_t), target :: table
    integer :: row

    call start('alignment')
    allocate (table%rows(4), table%packed(4))
    do row = 1, 4
      allocate (table%rows(row)%values(3), table%packed(row)%values(3), source=1.0_dp)
    end do
    call deepmap_copyin(table)
    do row = 1, 4
      call check(is_aligned(table%rows(row)%values, 128), 'a mark aligns all that its component reaches')
      call check(is_aligned(table%packed(row)%values, 16), 'an allocatable stays aligned to 16')
    end do
    call deepmap_copyout(table)
  end subroutine

  subroutine forgotten_component()
    type(probe_t), target, save :: scratch
    type(probe_t), target :: probe
    type(deepmap_description) :: d

    call start('forgotten component')
    if (d%begin('probe_t', scratch)) then
      call d%member('value', scratch%value)
      call d%finish(deepmap_rest_is_plain)
    end if
    call deepmap_copyin_object(probe)
    allocate (probe%history(3), source=2.0_dp)
    call deepmap_update_self_object(probe, stat=stat, errmsg=message)
    call check_error(deepmap_error_unnamed_bytes, 'holds a pointer at offset 8 of probe_t')
    call deepmap_update_device_object(probe)
    call deepmap_update_self_object(probe)
    call check(same(probe%history, 2.0_dp), 'a component that was sent comes back intact')
    deallocate (probe%history)
    call deepmap_copyout_object(probe, stat=stat, errmsg=message)
    call check_error(deepmap_error_unnamed_bytes, 'holds a pointer at offset 8 of probe_t')
    call deepmap_delete_object(probe)
  end subroutine
end program layouts
