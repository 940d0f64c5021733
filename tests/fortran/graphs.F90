! Nesting, sharing, interior pointers, descriptors, polymorphism and many small blocks.
#include "deepmap_here.h"
module graphs
  use, intrinsic :: iso_c_binding
  use deepmap
  use harness
  use mesh_types
  use mesh_types_deepmap
  use model_types
  use model_types_deepmap
  use more_models
  implicit none

  type, extends(ideal_t) :: unknown_t
    real(dp), allocatable :: secret(:)
  end type

contains

  function mesh_on_device(mesh) result(device)
    type(mesh_t), target :: mesh
    type(mesh_t), pointer :: device
    call deepmap_deviceptr(mesh, device)
    call c_f_pointer(seen(c_loc(device), storage_size(mesh)), device)
  end function

  function block_at(address) result(device)
    type(c_ptr), intent(in) :: address
    type(block_t), pointer :: device
    call c_f_pointer(seen(address, storage_size(device)), device)
  end function

  function row_at(address) result(device)
    type(c_ptr), intent(in) :: address
    type(row_t), pointer :: device
    call c_f_pointer(seen(address, storage_size(device)), device)
  end function

  subroutine nesting(order)
    character(len=*), intent(in) :: order
    integer, parameter :: lengths(4) = [0, 1, 7, 1000]
    type(quantity_t), target :: speed
    type(mesh_t), target :: mesh
    type(mesh_t), pointer :: mesh_d
    type(block_t), pointer :: block_d
    type(row_t), pointer :: row_d
    integer :: k

    call start('nesting, ' // order)
    allocate (mesh%blocks(2), mesh%corners(0)%v(3), mesh%total)
    allocate (mesh%blocks(2)%rows(5))
    do k = 1, 4
      allocate (mesh%blocks(2)%rows(k)%v(lengths(k)), source=real(k, dp))
    end do
    mesh%corners(0)%v = 5
    mesh%total = 6
    mesh%title = 'channel flow'
    allocate (character(len=3) :: mesh%tags(2))
    mesh%tags(:) = ['abc', 'xyz']
    speed%unit = 'm/s'
    mesh%log = 'host only'
    if (order == 'child first') call deepmap_copyin(mesh%blocks(2)%rows)
    call deepmap_copyin(mesh)

    mesh_d => mesh_on_device(mesh)
    call check(.not. c_associated(c_loc(mesh_d%blocks(1)), c_loc(mesh%blocks(1))), 'the device has its own blocks')
    block_d => block_at(c_loc(mesh_d%blocks(1)))
    call check(.not. allocated(block_d%rows), 'a null member is unallocated')
    block_d => block_at(c_loc(mesh_d%blocks(2)))
    do k = 1, 5
      row_d => row_at(c_loc(block_d%rows(k)))
      call check(allocated(row_d%v) .eqv. k < 5, 'rows are allocated as on the host')
      if (allocated(row_d%v)) call add(row_d%v, 10.0_dp)
    end do
    call add(mesh_d%corners(0)%v, 10.0_dp)
    call add(mesh_d%total, 10.0_dp)
    call check(len(mesh_d%title) == 12 .and. .not. allocated(mesh_d%log), 'lengths arrive, and skipped members do not')
    call check(peek_bytes(deepmap_device_address(mesh%title), 12) == 'channel flow', 'a text arrives')
    call check(peek_bytes(deepmap_device_address(mesh%tags), 6) == 'abcxyz', 'texts arrive')
    call deepmap_copyin(speed)
    call check(peek_bytes(deepmap_device_address(speed%unit), 5) == 'm/s', 'a fixed-length text arrives')
    call deepmap_delete(speed)
    call check(same(mesh%blocks(2)%rows(4)%v, 4.0_dp), 'the host is unchanged until the copyout')

    if (order == 'child first') call deepmap_copyout(mesh%blocks(2)%rows)
    call deepmap_copyout(mesh)
    do k = 1, 4
      call check(same(mesh%blocks(2)%rows(k)%v, spread(k + 10.0_dp, 1, lengths(k))), 'rows come back')
    end do
    call check(same(mesh%corners(0)%v, 15.0_dp) .and. same(mesh%total, 16.0_dp), 'inline and scalar members come back')
    call check(mesh%title == 'channel flow' .and. mesh%log == 'host only', 'texts survive')
  end subroutine

  subroutine sharing()
    integer, parameter :: list_length = 1000000
    type(row_t), target :: table
    type(user_t), target :: users(2)
    type(user_t), pointer :: user_d
    type(node_t), pointer :: nodes(:), node_d, first
    type(c_ptr) :: next
    integer :: k

    call start('sharing')
    table%v = [1, 2, 3]
    do k = 1, 2
      users(k)%table => table
      call deepmap_copyin(users(k))
      call c_f_pointer(seen(deepmap_device_address(users(k)), storage_size(user_d)), user_d)
      call check(c_associated(c_loc(user_d%table), deepmap_device_address(table)), 'both roots lead to one copy')
    end do
    call deepmap_delete(users(1))
    call check(deepmap_is_present(table%v), 'the table stays for the second root')
    call deepmap_delete(users(2))
    call check(.not. deepmap_is_present(table%v), 'the table leaves with it')

    allocate (nodes(3))
    do k = 1, 3
      nodes(k)%next => nodes(mod(k, 3) + 1)
      nodes(k)%next%previous => nodes(k)
    end do
    call deepmap_copyin(nodes(1))
    next = deepmap_device_address(nodes(1))
    do k = 1, 3
      call c_f_pointer(seen(next, storage_size(node_d)), node_d)
      call set(node_d%value, real(k, dp))
      next = c_loc(node_d%next)
    end do
    call check(c_associated(next, deepmap_device_address(nodes(1))), 'the ring closes')
    call check(c_associated(c_loc(node_d%previous), deepmap_device_address(nodes(2))), 'the ring leads back')
    call deepmap_copyout(nodes(1))
    call check(all([(same(nodes(k)%value, real(k, dp)), k=1, 3)]), 'the ring comes back')
    deallocate (nodes)

    allocate (nodes(list_length))
    do k = 1, list_length - 1
      nodes(k)%next => nodes(k + 1)
    end do
    nodes(list_length)%value = 42
    first => nodes(1)
    call deepmap_copyin(first)
    call deepmap_deviceptr(nodes(list_length), node_d)
    call check(same(peek(node_d%value), 42.0_dp), 'the end of a long list arrives')
    call deepmap_delete(first)
    deallocate (nodes)
  end subroutine

  subroutine interior_pointers()
    type(buffer_t), target :: buffer
    type(buffer_t), pointer :: buffer_d
    type(line_t), pointer :: line_d
    real(dp), target :: elsewhere(4)
    integer :: k

    call start('interior pointers')
    buffer%data = [(real(k, dp), k=1, 1000)]
    buffer%cursor => buffer%data(250)
    buffer%tail => buffer%data(1001:)
    buffer%own => buffer%field
    buffer%raw = c_loc(buffer%data(7))
    allocate (buffer%lines(4))
    do k = 1, 4
      buffer%lines(k)%cells(0:) => buffer%data(250 * k - 249:250 * k)
    end do
    call deepmap_copyin(buffer)
    call c_f_pointer(seen(deepmap_device_address(buffer), storage_size(buffer)), buffer_d)
    call check(c_associated(c_loc(buffer_d%cursor), c_loc(buffer_d%data(250))), 'a view leads to element 250')
    call check(c_associated(buffer_d%raw, c_loc(buffer_d%data(7))), 'a c_ptr is a view')
    call check(associated(buffer_d%tail) .and. size(buffer_d%tail) == 0, 'an empty view at the end stays associated')
    call set(buffer_d%own, 3.0_dp)
    call c_f_pointer(seen(c_loc(buffer_d%lines(3)), storage_size(line_d)), line_d)
    call set(line_d%cells(0), -1.0_dp)
    call deepmap_update_self(buffer)
    call check(same(buffer%field, 3.0_dp), 'a view leads to the own field')
    call check(same(buffer%data(500:502), [500.0_dp, -1.0_dp, 502.0_dp]), 'row pointers lead into one buffer')
    call check(associated(buffer%cursor, buffer%data(250)), 'the host keeps its pointers')

    elsewhere = 9
    buffer%tail(-4:) => elsewhere
    call deepmap_attach(buffer, buffer%tail)
    call c_f_pointer(seen(deepmap_device_address(buffer), storage_size(buffer)), buffer_d)
    call check(.not. associated(buffer_d%tail), 'a view is null while its target is absent')
    call deepmap_copyin(elsewhere)
    call c_f_pointer(seen(deepmap_device_address(buffer), storage_size(buffer)), buffer_d)
    call check(same(peek(buffer_d%tail(-4:-1)), elsewhere) .and. lbound(buffer_d%tail, 1) == -4, 'a view follows its target')
    call deepmap_detach(buffer, buffer%tail)
    call deepmap_attach(buffer, elsewhere(2), stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'is no allocatable or pointer component')
    call deepmap_delete(elsewhere)
    call deepmap_delete(buffer)
  end subroutine

  subroutine descriptors()
    integer, parameter :: n = 4, m = 3
    type(mesh_t), target :: mesh
    type(mesh_t), pointer :: mesh_d
    type(block_t), pointer :: block_d, blocks_d(:)
    real(dp), pointer :: u_d(:, :)
    real(dp) :: expected(-2:n + 2, 0:m)
    integer :: k

    call start('descriptors')
    expected = reshape([(real(k, dp), k=1, size(expected))], shape(expected))
    allocate (mesh%blocks(0:3))
    allocate (mesh%blocks(0)%u, mesh%blocks(3)%u, source=expected)
    allocate (mesh%blocks(2)%u(-2:n + 2, 1:0))
    mesh%blocks(3)%edge(7:, -1:) => mesh%blocks(3)%u(n + 2:-2:-2, m:0:-3)
    mesh%blocks(0)%edge => mesh%blocks(0)%u(n + 2:-2:-1, 1:2)
    call deepmap_copyin(DEEPMAP_HERE(mesh))

    mesh_d => mesh_on_device(mesh)
    call deepmap_deviceptr(mesh%blocks, blocks_d)
    call check(lbound(mesh_d%blocks, 1) == 0 .and. ubound(blocks_d, 1) == 3, 'blocks(0:3) keeps its bounds')
    call check(c_associated(c_loc(blocks_d(2)), c_loc(mesh_d%blocks(2))), 'deviceptr agrees with the descriptor')
    block_d => block_at(c_loc(mesh_d%blocks(1)))
    call check(.not. allocated(block_d%u), 'one is unallocated')
    block_d => block_at(c_loc(mesh_d%blocks(2)))
    call check(allocated(block_d%u) .and. size(block_d%u) == 0, 'one has no elements')
    block_d => block_at(c_loc(mesh_d%blocks(0)))
    call check(same(peek(block_d%edge(:, 2)), expected(n + 2:-2:-1, 2)), 'a reversed pointer reads its sibling')
    block_d => block_at(c_loc(mesh_d%blocks(3)))
    call check(all(lbound(block_d%u) == [-2, 0]) .and. all(lbound(block_d%edge) == [7, -1]), 'components keep bounds')
    call add(block_d%edge, 100.0_dp)
    expected(n + 2:-2:-2, m:0:-3) = expected(n + 2:-2:-2, m:0:-3) + 100
    call deepmap_update_self(mesh)
    call check(same(mesh%blocks(3)%u, expected), 'a reversed strided pointer writes its sibling')

    call deepmap_deviceptr(mesh%blocks(3)%u, u_d)
    call check(all(lbound(u_d) == [-2, 0]) .and. all(ubound(u_d) == [n + 2, m]), 'a device pointer keeps the bounds')
    call add(u_d, 1000.0_dp)
    call deepmap_update_self(mesh, only='Blocks(3)%U(-2:0:2, 1), blocks(:)%u(6, :), dt')
    expected(-2:0:2, 1) = expected(-2:0:2, 1) + 1000
    expected(6, :) = expected(6, :) + 1000
    call check(same(mesh%blocks(3)%u, expected), 'paths use the real subscripts')
    call deepmap_update_self(mesh, except='blocks(3)%u(:, 0:2), blocks%edge')
    expected(:5, 3) = expected(:5, 3) + 1000
    call check(same(mesh%blocks(3)%u, expected), 'except leaves a section out')
    call deepmap_update_self(mesh, only='blocks(4)%u', stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'reaches outside the bounds 0:3')
    call deepmap_update_self(mesh, only='blocks(0)%w', stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'names `w`, which is no component of block_t')

    allocate (mesh%blocks(1)%u(1, 1), mesh%corners(-1)%v(1))
    call deepmap_update_self(DEEPMAP_HERE(mesh), except='corners', stat=stat, errmsg=message)
    call check(index(message, 'graphs.F90:') > 0, 'a message names the file')
    call check_error(deepmap_error_unsent, ' mesh%blocks(1)%u was reallocated')
    call deepmap_update_self(mesh, only='corners', stat=stat, errmsg=message)
    call check_error(deepmap_error_unsent, ' mesh_t%corners(-1)%v was reallocated')
    call deepmap_delete(mesh)
  end subroutine

  subroutine polymorphism()
    type(fluid_t), target :: fluid
    type(fluid_t), pointer :: fluid_d
    type(tabulated_t), target :: tabulated
    type(tabulated_t), pointer :: tabulated_d
    type(stiffened_t), pointer :: stiffened_d
    type(row_t), pointer :: row_d
    type(unknown_t), target :: unknown
    integer :: k

    call start('polymorphism')
    allocate (stiffened_t :: fluid%model)
    allocate (ideal_t :: fluid%zones(-1:1))
    allocate (row_t :: fluid%extra)
    fluid%model%gamma = 2
    fluid%borrowed => tabulated
    allocate (tabulated%table(2))
    tabulated%table(2)%v = [4]
    select type (model => fluid%model)
    type is (stiffened_t)
      model%cv = [1, 2]
      model%p_inf = [3]
    end select
    select type (zones => fluid%zones)
    type is (ideal_t)
      do k = -1, 1
        zones(k)%cv = [k]
      end do
    end select
    call deepmap_copyin(fluid)

    call c_f_pointer(seen(deepmap_device_address(fluid), storage_size(fluid)), fluid_d)
    call c_f_pointer(seen(c_loc(fluid_d%model%gamma), storage_size(stiffened_d)), stiffened_d)
    call add(stiffened_d%cv, 1.0_dp)
    call check(same(peek(stiffened_d%p_inf), [3.0_dp]), 'the whole dynamic type arrives')
    call c_f_pointer(seen(c_loc(fluid_d%borrowed%gamma), storage_size(tabulated)), tabulated_d)
    row_d => row_at(c_loc(tabulated_d%table(2)))
    call add(row_d%v, 1.0_dp)
    call check(deepmap_is_present(fluid%extra), 'a class(*) component arrives')
    select type (zones => fluid%zones)
    type is (ideal_t)
      call check(deepmap_is_present(zones(1)%cv), 'the last element of a class array is followed')
      deallocate (zones(0)%cv)
      call deepmap_update_self(fluid, stat=stat, errmsg=message)
      call check_error(deepmap_error_unsent, 'fluid_t%zones(0)%cv was reallocated')
      call deepmap_update_device(fluid, only='zones(0)')
    end select
    call deepmap_copyout(fluid)
    call check(same(fluid%model%pressure(), 10.0_dp), 'host calls still work')
    call check(same(tabulated%table(2)%v, [5.0_dp]), 'an extension from a later module comes back')

    call tabulated%offload()
    call check(deepmap_is_present(tabulated%table(2)%v), 'an inherited method maps the whole object')
    call deepmap_delete(tabulated)
    call deepmap_copyin(tabulated%stiffened_t)
    call deepmap_copyin(tabulated, stat=stat, errmsg=message)
    call check_error(deepmap_error_overlap, 'partly overlaps')
    call deepmap_delete(tabulated%stiffened_t)

    call deepmap_copyin(unknown, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'its dynamic type has no description')
    fluid%borrowed => unknown
    call deepmap_copyin(fluid, stat=stat, errmsg=message)
    call check_error(deepmap_error_description, 'fluid_t%borrowed cannot be mapped: its dynamic type has no description')
  end subroutine

  subroutine many_small_blocks()
    type(row_t), allocatable, target :: rows(:)
    type(cloud_t), target :: cloud
    type(deepmap_statistics) :: before, after
    type(row_t), pointer :: row_d
    integer :: k

    call start('many small blocks')
    allocate (rows(-100000:-1), cloud%particles(1000000))
    do k = 1, size(rows)
      allocate (rows(-k)%v(1 + mod(k, 9)), source=real(k, dp))
    end do
    before = deepmap_get_statistics()
    call deepmap_copyin(rows(-100000:-1))
    after = deepmap_get_statistics()
    call check(after%driver_copies - before%driver_copies < 200, '100,000 rows take under 200 copies')
    call check(after%driver_allocations - before%driver_allocations < 10, '100,000 rows take under 10 allocations')
    row_d => row_at(deepmap_device_address(rows(-99999)))
    call add(row_d%v, 1.0_dp)
    call deepmap_copyout(rows(-100000:-1))
    call check(same(rows(-99999)%v, 100000.0_dp) .and. same(rows(-99998)%v, 99998.0_dp), 'one row changes')

    call deepmap_copyin(cloud)
    after = deepmap_get_statistics()
    call check(after%blocks == 2, 'a million link-free elements are one block')
    call deepmap_delete(cloud)
  end subroutine
end module graphs
