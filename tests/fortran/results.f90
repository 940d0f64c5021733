! Short programs in which a result must not be lost: strided sections, and allocatables that move or are new.
module results
  use deepmap
  use harness
  use mesh_types
  use mesh_types_deepmap
  implicit none

contains

  !> Overwrites the device's copy of one number.
  subroutine set_copy(host, value)
    real(dp), target :: host
    real(dp), intent(in) :: value
    real(dp), pointer :: device
    nullify (device)  ! gfortran reads a scalar pointer that it passes as one of any rank.
    call deepmap_deviceptr(host, device)
    call set(device, value)
  end subroutine

  subroutine independent_sections()
    real(dp), target :: g(4, 10)
    integer :: first, second

    call start('independent sections')
    do first = 1, 3, 2
      second = 4 - first
      g = 1
      call deepmap_copyin(g(first:first + 1, :))
      call set_copy(g(first, 10), 5.0_dp)
      g(second, 2) = 2
      call deepmap_copyin(g(second:second + 1, :))
      call set_copy(g(second, 1), 6.0_dp)
      call deepmap_copyout(g(first:first + 1, :))
      call check(same(g(first, 10), 5.0_dp) .and. same(g(second, 1), 1.0_dp), 'the first comes back alone')
      g(first, 10) = 7
      call deepmap_copyout(g(second:second + 1, :))
      call check(same([g(first, 10), g(second, 1:2)], [7.0_dp, 6.0_dp, 2.0_dp]), 'and so does the second')
    end do

    ! The four edges of a grid, of which two are contiguous.
    g = 1
    call deepmap_copyin(g(2:3, 1))
    call deepmap_copyin(g(2:3, 10))
    call deepmap_copyin(g(1, :))
    call deepmap_copyin(g(4, 10:1:-1))
    call set_copy(g(2, 1), 2.0_dp)
    call set_copy(g(3, 10), 3.0_dp)
    call set_copy(g(1, 5), 4.0_dp)
    call set_copy(g(4, 5), 5.0_dp)
    call deepmap_copyout(g(1, :))
    call deepmap_copyout(g(2:3, 1))
    call deepmap_copyout(g(4, :))
    call deepmap_copyout(g(2:3, 10))
    call check(same([g(2, 1), g(3, 10), g(1, 5), g(4, 5)], [2.0_dp, 3.0_dp, 4.0_dp, 5.0_dp]), 'each edge comes back')
  end subroutine

  subroutine sections_with_allocatables()
    type(row_t), target :: rows(6)
    integer :: i

    call start('sections with allocatables')
    do i = 1, 6
      allocate (rows(i)%v(3), source=real(i, dp))
    end do
    call deepmap_copyin(rows(2::2))
    call set_copy(rows(6)%v(1), -6.0_dp)
    call deepmap_copyin(rows(1::2))
    call set_copy(rows(1)%v(1), -1.0_dp)
    call deepmap_copyout(rows(2::2))
    call check(same([rows(1)%v(1), rows(6)%v(1)], [1.0_dp, -6.0_dp]), 'the even rows come back')
    call deepmap_copyout(rows(1::2))
    call check(same(rows(1)%v, [-1.0_dp, 1.0_dp, 1.0_dp]), 'the odd rows come back')
  end subroutine

  ! Moving an array and refilling it is all that deepmap sees of a deallocation and an allocation at the same address.
  subroutine new_allocatables()
    type(wave_t), target :: wave, other
    real(dp), allocatable, target :: loose(:)

    call start('new allocatables')
    allocate (wave%old(3), wave%now(3), wave%new(3), source=1.0_dp)
    call deepmap_copyin(wave)
    call set_copy(wave%old(1), 5.0_dp)
    call set_copy(wave%now(1), 5.0_dp)
    call move_alloc(wave%old, other%now)
    call move_alloc(wave%now, loose)
    other%now = 7
    loose = 8
    call deepmap_copyin(other)
    call deepmap_copyin(loose)
    call deepmap_copyout(other)
    call deepmap_copyout(loose)
    call check(same(other%now, 7.0_dp) .and. same(loose, 8.0_dp), 'roots at freed addresses have their own values')

    call move_alloc(wave%new, wave%old)
    wave%old = 9
    call deepmap_update_device(wave, deepmap_links + deepmap_discard)
    call deepmap_copyout(wave)
    call check(same(wave%old, 9.0_dp), 'and so has a component')
  end subroutine

end module
