! Intrinsic data: kinds, ranks, sections, counts, regions and queues.
module arrays
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int64, real128
  use deepmap
  use harness
  use mesh_types
  use mesh_types_deepmap
  implicit none

  real(dp) :: module_variable(0:2)

contains

  subroutine first_program()
    real(dp), allocatable, target :: v(:, :)
    real(dp), pointer :: v_d(:, :)
    integer :: k

    call start('first program')
    allocate (v(1000, 512), source=0.0_dp)
    call deepmap_create(v)
    call deepmap_deviceptr(v, v_d)
    do k = 1, 512
      call set(v_d(:, k), real(k, dp))
    end do
    call deepmap_copyout(v)
    call check(same(v(123, 213), 213.0_dp), 'v(123,213) is 213')
    call check(same(v, spread([(real(k, dp), k=1, 512)], 1, 1000)), 'all of v is filled')
  end subroutine

  !> Each variable goes up, is overwritten on the host, and comes back. None has `target`.
  subroutine kinds()
    integer(int8) :: tiny_integers(3)
    integer(int64) :: wide
    real :: seven(2, 1, 2, 1, 2, 1, 2)
    complex(dp) :: waves(2, 2)
    real(real128) :: quad(2)
    logical :: flags(5)
    character(len=4) :: words(3)
    real(dp) :: shared(3), empty(0)
    real(dp), pointer :: device(:)
    common /state/ shared

    call start('kinds')
    tiny_integers = 1_int8; wide = 2; seven = 3; waves = (4, 5); quad = 6; flags = .true.; words = 'abcd'; shared = 7
    module_variable = 8
    call deepmap_copyin(tiny_integers); call deepmap_copyin(wide); call deepmap_copyin(seven); call deepmap_copyin(waves)
    call deepmap_copyin(quad); call deepmap_copyin(flags); call deepmap_copyin(words); call deepmap_copyin(shared)
    call deepmap_copyin(module_variable); call deepmap_copyin(empty)
    tiny_integers = 0_int8; wide = 0; seven = 0; waves = 0; quad = 0; flags = .false.; words = ''; shared = 0
    call deepmap_deviceptr(module_variable, device, lbound(module_variable))
    call add(device(0), 1.0_dp)
    call deepmap_update_self(words(1:3:2))
    call deepmap_update_self(flags(2:4:2))
    call check(all(words == ['abcd', '    ', 'abcd']) .and. count(flags) == 2 .and. flags(4), 'sections of any kind')
    call deepmap_copyout(tiny_integers); call deepmap_copyout(wide); call deepmap_copyout(seven); call deepmap_copyout(waves)
    call deepmap_copyout(quad); call deepmap_copyout(flags); call deepmap_copyout(words); call deepmap_copyout(shared)
    call deepmap_copyout(module_variable); call deepmap_copyout(empty)
    call check(all(tiny_integers == 1) .and. wide == 2 .and. all(nint(seven) == 3), 'integers and reals')
    call check(all(nint(aimag(waves)) == 5) .and. all(quad > 5), 'complex and quadruple numbers')
    call check(all(flags) .and. all(words == 'abcd'), 'logicals and characters')
    call check(same(shared, 7.0_dp) .and. same(module_variable, [9.0_dp, 8.0_dp, 8.0_dp]), 'common and module variables')
  end subroutine

  subroutine sections()
    real(dp), target :: a(8, 3), expected(8, 3)
    real(dp), pointer :: a_d(:, :)
    type(cloud_t), target :: cloud
    type(cloud_t), pointer :: cloud_d
    type(particle_t), pointer :: particles_d(:)

    call start('sections')
    a = 1
    call deepmap_copyin(a)
    call deepmap_deviceptr(a, a_d)
    a = 2
    call deepmap_update_device(a(2:8:2, :))
    call check(same(peek(a_d(1:4, 3)), [1.0_dp, 2.0_dp, 1.0_dp, 2.0_dp]), 'only the section goes up')
    a = 0
    expected = 0
    expected(7:1:-3, 2) = [1, 2, 1]
    call deepmap_update_self(a(7:1:-3, 2))
    call check(same(a, expected), 'only a reversed section comes back')
    call deepmap_deviceptr(a(1:8:2, :), a_d, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'it is not contiguous')
    call pass_assumed_size(a, stat, message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call pass_assumed_size(a, stat)
    call pass_other_lower_bounds(a, a, a, a)
    call pass_from_zero(a_d, a)
    call deepmap_delete(a)
    call deepmap_deviceptr(a, a_d, stat=stat, errmsg=message)
    call check_error(deepmap_error_not_present, 'is not on the device')
    call check(.not. associated(a_d), 'a failure gives a null pointer')

    a = 3
    call deepmap_copyin(a(2:8:2, :))
    a = 4
    call deepmap_copyout(a(2:8:2, :))
    call check(same(a(2:8:2, 2), 3.0_dp) .and. same(a(1:7:2, 2), 4.0_dp), 'a copyout leaves the gaps alone')

    allocate (cloud%particles(0:3), source=particle_t(1, 2))
    call deepmap_copyin(cloud%particles%y, stat=stat, errmsg=message)
    if (stat == deepmap_ok) then
      call check(deepmap_is_present(cloud%particles(2)%y), 'a component of an array is mapped in place')
      call deepmap_delete(cloud%particles%y)
    else
      call check_error(deepmap_error_invalid_argument, 'it is a temporary copy')
    end if
    call point_at_ys(cloud)
    call deepmap_copyin(cloud%ys)
    cloud%particles = particle_t(5, 6)
    call deepmap_copyout(cloud%ys)
    call check(same(cloud%particles(3)%y, 2.0_dp) .and. same(cloud%particles(3)%x, 5.0_dp), 'only it comes back')

    call deepmap_copyin(cloud)
    call c_f_pointer(seen(deepmap_device_address(cloud), storage_size(cloud)), cloud_d)
    call set(cloud_d%ys(3), 7.0_dp)
    call deepmap_deviceptr(cloud%particles, particles_d)
    call set(particles_d(1)%x, 8.0_dp)
    call deepmap_update_self(cloud%particles(0:2:2))
    call check(same(cloud%particles(2)%y, 7.0_dp) .and. same(cloud%particles(1)%x, 5.0_dp), 'a section of derived types')
    call deepmap_update_self(cloud, only='particles(1)%x')
    call check(same(cloud%particles(1)%x, 8.0_dp), 'a component of a link-free type has a path')
    call deepmap_delete(cloud)
  end subroutine

  !> Lower bounds of 0 must not make a variable pass for a temporary.
  subroutine pass_from_zero(from_zero, a)
    real(dp), pointer :: from_zero(:, :)
    real(dp), target :: a(0:, 0:)
    from_zero(0:, 0:) => a
    call deepmap_update_device(a)
    call deepmap_update_device(from_zero)
    call deepmap_deviceptr(a, from_zero)
    call check(all(lbound(from_zero) == 0), 'a dummy keeps its bounds')
  end subroutine

  subroutine point_at_ys(cloud)
    type(cloud_t), target :: cloud
    cloud%ys => cloud%particles%y
  end subroutine

  subroutine pass_assumed_size(a, stat, errmsg)
    real(dp) :: a(8, *)
    integer, intent(out) :: stat
    character(len=*), optional, intent(inout) :: errmsg
    call deepmap_update_self(a, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine pass_other_lower_bounds(from_zero, from_below, from_above, ends_below)
    real(dp), target :: from_zero(8, 0:*), from_below(-3:*), from_above(5:*), ends_below(-3:-1)
    real(dp), pointer :: device(:)
    type(c_ptr) :: address
    call deepmap_update_device(from_zero, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_update_device(from_below, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_update_device(from_above, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_update_device_object(from_zero, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_update_device_object(from_below, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_update_device_object(from_above, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_deviceptr(from_zero, address, stat=stat)
    if (stat == deepmap_ok) call check(c_associated(address, deepmap_device_address(from_zero(1, 0))), 'it has its address')
    call deepmap_update_device_object(ends_below(-3:-1))
    call deepmap_update_device(ends_below, stat=stat)
    call check(stat == deepmap_ok, 'an upper bound of -1 is no assumed size')
    call deepmap_deviceptr(ends_below, device)
    call check(lbound(device, 1) == -3 .and. ubound(device, 1) == -1, 'a device pointer can end at -1')
  end subroutine

  ! A compiler either passes `blocks%weight` in place, or it is refused.
  subroutine components_of_arrays()
    type(block_t), target :: blocks(3)
    class(*), allocatable, target :: small(:)
    type(c_ptr) :: address

    call start('components of arrays')
    call deepmap_copyin(blocks)
    blocks%weight = 1
    call deepmap_update_device_object(blocks%weight, stat=stat, errmsg=message)
    if (stat == deepmap_ok) then
      blocks%weight = 0
      call deepmap_update_self(blocks)
      call check(same(blocks%weight, 1.0_dp), 'each weight arrives')
    else
      call check_error(deepmap_error_invalid_argument, 'it is a component of an array')
    end if
    call deepmap_delete(blocks)

    allocate (integer(int8) :: small(5))
    call deepmap_copyin_object(small)
    call deepmap_deviceptr(small, address)
    call check(c_associated(address), 'elements that are smaller than a word are no component')
    call deepmap_delete_object(small)
  end subroutine

  subroutine counts_and_regions()
    real(dp), target :: given(2), found(2)
    real(dp), pointer :: device(:)
    type(row_t), target :: row
    type(deepmap_region) :: region

    call start('counts and regions')
    given = 1
    found = 0
    row%v = [3]
    call deepmap_begin_region(region, given, deepmap_clause_copyin)
    call deepmap_begin_region(region, found, deepmap_clause_copyout)
    call deepmap_begin_region(region, row, deepmap_clause_copy)
    call deepmap_begin_region(region, module_variable, deepmap_clause_present, stat=stat, errmsg=message)
    call check_error(deepmap_error_not_present, 'is not on the device')
    call deepmap_copyin(given)
    call deepmap_copyin(given)
    call deepmap_delete(given, deepmap_finalize)
    call deepmap_deviceptr(given, device)
    call add(device, 1.0_dp)
    call deepmap_deviceptr(found, device)
    call set(device, 2.0_dp)
    call deepmap_deviceptr(row%v, device)
    call add(device, 1.0_dp)
    call deepmap_end_region(region)
    call check(same(given, 1.0_dp) .and. same(found, 2.0_dp) .and. same(row%v, 4.0_dp), 'each clause does its part')
    call deepmap_end_region(region, stat=stat)
    call check(stat == deepmap_ok, 'an empty region ends')
  end subroutine

  subroutine queues()
    type(row_t), target, asynchronous :: row
    type(deepmap_queue) :: queue
    logical :: is_done

    call start('queues')
    row%v = [1, 2]
    call deepmap_create_queue(queue)
    call check(c_associated(deepmap_stream(queue)), 'a queue has a stream')
    call deepmap_copyin(row, async=queue)
    row%v(:) = 0
    call deepmap_copyout(row, async=queue)
    call check(same(row%v, 0.0_dp), 'a download waits for the wait')
    call deepmap_wait(queue)
    call check(same(row%v, [1.0_dp, 2.0_dp]), 'the wait delivers it')
    call deepmap_test(queue, is_done)
    call check(is_done, 'the queue is idle')
    call deepmap_destroy_queue(queue)
    call deepmap_copyin(row%v, async=queue, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'is not a queue')
  end subroutine
end module arrays
