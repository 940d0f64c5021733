! Links that survive, swaps, reallocation and leftovers.
module changes
  use, intrinsic :: iso_c_binding
  use deepmap
  use graphs, only: mesh_on_device, row_at
  use harness
  use mesh_types
  use mesh_types_deepmap
  implicit none

contains

  function wave_on_device(wave) result(device)
    type(wave_t), target :: wave
    type(wave_t), pointer :: device
    call c_f_pointer(seen(deepmap_device_address(wave), storage_size(wave)), device)
  end function

  subroutine links_survive()
    type(mesh_t), target :: mesh
    type(mesh_t), pointer :: mesh_d
    type(deepmap_statistics) :: before, after

    call start('links survive')
    allocate (mesh%corners(0)%v(1000), source=1.0_dp)
    mesh%log = 'short'
    call deepmap_copyin(mesh)
    before = deepmap_get_statistics()
    mesh%dt = 2
    mesh%corners(0)%v = 7
    call deepmap_update_device(mesh, deepmap_shallow)
    after = deepmap_get_statistics()
    call check(after%bytes_up - before%bytes_up <= storage_size(mesh) / 8, 'no array goes up')
    mesh_d => mesh_on_device(mesh)
    call check(same(peek(mesh_d%corners(0)%v(1000)), 1.0_dp), 'the device keeps its pointer')
    call add(mesh_d%dt, 1.0_dp)
    mesh%log = 'a longer text, somewhere else'
    call deepmap_update_self(mesh, deepmap_shallow)
    call check(same(mesh%dt, 3.0_dp) .and. same(mesh%corners(0)%v, 7.0_dp), 'only the scalar comes back')
    call deepmap_copyout(mesh)
    call check(mesh%log == 'a longer text, somewhere else', 'a skipped text survives')
  end subroutine

  ! After a few updates deepmap only compares fingerprints of the descriptors. The same size tends to give the same address.
  subroutine change_after_many_updates()
    type(mesh_t), target :: mesh
    integer :: change, repeat

    call start('a change after many updates')
    allocate (mesh%blocks(3))
    allocate (mesh%blocks(2)%u(2, 3), source=0.0_dp)
    call deepmap_copyin(mesh)
    do change = 1, 5
      do repeat = 1, 4
        call deepmap_update_self(mesh)
      end do
      if (change < 5) deallocate (mesh%blocks(2)%u)
      if (change == 1) allocate (mesh%blocks(2)%u(2, 0:2), source=0.0_dp)
      if (change == 2) allocate (mesh%blocks(2)%u(0:1, 0:2), source=0.0_dp)
      if (change == 3) allocate (mesh%blocks(2)%u(0:2, 0:1), source=0.0_dp)
      if (change == 5) allocate (mesh%total, source=0.0_dp)
      call deepmap_update_self(mesh, stat=stat, errmsg=message)
      call check_error(deepmap_error_unsent, trim(merge('mesh_t%blocks(2)%u', 'mesh_t%total      ', change < 5)))
      call deepmap_update_device(mesh)
    end do
    call deepmap_delete(mesh)
  end subroutine

  subroutine swap()
    type(wave_t), target :: wave
    type(wave_t), pointer :: wave_d
    type(deepmap_statistics) :: before, after
    real(dp), allocatable :: spare(:)
    real(dp) :: expected(3)
    integer :: step

    call start('swap')
    allocate (wave%old(20), wave%now(0:19), wave%new(-5:14), source=0.0_dp)
    call deepmap_copyin(wave)
    expected = 0
    do step = 1, 101
      wave_d => wave_on_device(wave)
      call add(wave_d%new, real(step, dp))
      call set(wave_d%residual, real(step, dp))
      expected = cshift(expected + [0, 0, step], 1)
      call move_alloc(wave%old, spare)
      call move_alloc(wave%now, wave%old)
      call move_alloc(wave%new, wave%now)
      call move_alloc(spare, wave%new)
      before = deepmap_get_statistics()
      call deepmap_update_device(wave, deepmap_links)
      after = deepmap_get_statistics()
      if (after%bytes_up - before%bytes_up > storage_size(wave) / 8) call check(.false., 'no array moves')
      if (step > 1 .and. after%driver_allocations /= before%driver_allocations) call check(.false., 'no allocation')
    end do
    wave_d => wave_on_device(wave)
    call check(same(peek(wave_d%now(lbound(wave%now, 1))), expected(2)), 'the bounds travel with the buffers')
    call deepmap_copyout(wave)
    call check(same(wave%old, expected(1)) .and. same(wave%now, expected(2)) .and. same(wave%new, expected(3)), &
               'the newest values were on the device')
    call check(same(wave%residual, 101.0_dp), 'the residual survives')
  end subroutine

  subroutine reallocation(first_to_leave)
    integer, intent(in) :: first_to_leave
    type(row_t), target :: table
    type(user_t), target :: users(2)
    type(row_t), pointer :: row_d
    real(dp), allocatable :: kept(:)

    call start('reallocation')
    allocate (table%v(10), source=1.0_dp)
    users(1)%table => table
    users(2)%table => table
    call deepmap_copyin(users(1))
    call deepmap_copyin(users(2))
    deallocate (table%v)
    allocate (table%v(10000), source=2.0_dp)
    call deepmap_update_self(users(1), stat=stat, errmsg=message)
    call check_error(deepmap_error_unsent, 'user_t%table%v was reallocated (80 bytes then, 80,000 bytes now)')
    call deepmap_update_device(users(1), deepmap_links, stat=stat, errmsg=message)
    call check_error(deepmap_error_would_discard, 'may be newer on the device')
    call deepmap_update_device(users(1), deepmap_links + deepmap_discard)
    row_d => row_at(deepmap_device_address(table))
    call check(size(row_d%v) == 10000, 'the grown array has its length')
    call check(same(peek(row_d%v(10000)), 2.0_dp), 'the grown array arrives')

    call move_alloc(table%v, kept)
    allocate (table%v(0))
    call deepmap_update_device(users(2))
    row_d => row_at(deepmap_device_address(table))
    call check(allocated(row_d%v) .and. size(row_d%v) == 0, 'the emptied array is empty')
    table%v = kept(:3)
    call deepmap_update_device(users(2))
    call deepmap_copyout(users(first_to_leave))
    row_d => row_at(deepmap_device_address(table))
    call add(row_d%v, 1.0_dp)
    call deepmap_copyout(users(3 - first_to_leave))
    call check(same(table%v, [3.0_dp, 3.0_dp, 3.0_dp]), 'the last root brings the child back')
  end subroutine

  subroutine new_bounds()
    type(line_t), target :: line
    type(line_t), pointer :: line_d
    real(dp), target :: cells(6)

    call start('new bounds')
    cells = [1, 2, 3, 4, 5, 6]
    line%cells => cells
    call deepmap_copyin(line)
    line%cells(0:) => cells
    call deepmap_update_self(line, stat=stat, errmsg=message)
    call check_error(deepmap_error_unsent, 'line_t%cells changed its length, bounds')
    call deepmap_update_device(line, deepmap_links)
    call c_f_pointer(seen(deepmap_device_address(line), storage_size(line)), line_d)
    call check(same(peek(line_d%cells(1)), 2.0_dp), 'bounds change under the same address')
    line%cells => cells(:2)
    call deepmap_update_device(line)
    call c_f_pointer(seen(deepmap_device_address(line), storage_size(line)), line_d)
    call check(same(peek(line_d%cells), [1.0_dp, 2.0_dp]), 'it shrinks in place')
    call deepmap_delete(line)
  end subroutine

  subroutine bounds_through_a_part()
    type(mesh_t), target :: mesh
    type(mesh_t), pointer :: mesh_d
    integer :: lower

    call start('bounds through a part')
    call deepmap_copyin(mesh)
    do lower = 1, -1, -1
      allocate (mesh%corners(0)%v(lower:lower + 2))
      mesh%corners(0)%v(:) = [1, 2, 3]
      call deepmap_update_device(mesh%corners(0))
      mesh_d => mesh_on_device(mesh)
      call check(same(peek(mesh_d%corners(0)%v(lower + 1)), 2.0_dp), 'subscripts follow the new bounds')
      deallocate (mesh%corners(0)%v)
    end do
    call deepmap_delete(mesh)
  end subroutine

  subroutine roles()
    type(wave_t), target :: wave
    type(wave_t), pointer :: wave_d
    type(deepmap_statistics) :: early, late
    integer :: step

    call start('roles')
    wave%speed = [1, 2]
    call deepmap_copyin(wave)
    do step = 1, 10000
      allocate (wave%work(100 + mod(step, 50)))
      call deepmap_update_device(wave, deepmap_links)
      deallocate (wave%work)
      call deepmap_update_device(wave, deepmap_links)
      if (step == 100) early = deepmap_get_statistics()
    end do
    late = deepmap_get_statistics()
    call check(late%live_bytes + late%cached_bytes <= early%live_bytes + early%cached_bytes, 'scratch stays bounded')
    allocate (wave%work(2), source=5.0_dp)
    call deepmap_update_device(wave, deepmap_links)
    wave_d => wave_on_device(wave)
    call check(same(peek(wave_d%speed), [1.0_dp, 2.0_dp]), 'an input goes up')
    call set(wave_d%work, 0.0_dp)
    call set(wave_d%speed, 0.0_dp)
    call deepmap_copyout(wave)
    call check(same(wave%work, 5.0_dp) .and. same(wave%speed, [1.0_dp, 2.0_dp]), 'input and scratch do not come back')
  end subroutine

  subroutine leftovers()
    real(dp), target :: a(0:199)
    real(dp), pointer :: shorter(:), longer(:)

    call start('leftovers')
    a = 0
    call deepmap_copyin(a(0:99), at=deepmap_site('low', 'first.f90', 3))
    call deepmap_copyin(a(50:149), at=deepmap_site('high', 'second.f90', 4), stat=stat, errmsg=message)
    call check(index(message, 'copyin(high) at second.f90:4') == 1, 'the error names the call')
    call check_error(deepmap_error_overlap, 'copyin(low) at first.f90:3')
    call deepmap_delete(a(0:99))
    call deepmap_copyin(a(50:149))
    call deepmap_copyin(a(0:99), stat=stat, errmsg=message)
    call check_error(deepmap_error_overlap, 'partly overlaps 800 bytes')
    call deepmap_delete(a(50:149))

    ! As when an allocator gives a freed array's address to a larger one.
    shorter => a(:9)
    longer => a
    call deepmap_copyin(shorter)
    call deepmap_copyin(longer, stat=stat, errmsg=message)
    call check_error(deepmap_error_overlap, 'Delete that mapping before freeing its memory')
    call deepmap_delete(shorter)
  end subroutine
end module changes
