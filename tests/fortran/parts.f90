! The entry verbs of types that others hold inline or extend. They refuse a lost stride, and take all else.
program parts
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: compiler_version
  use deepmap
  use harness
  use pointer_types
  use pointer_types_deepmap
  implicit none
  logical, parameter :: is_gnu = index(compiler_version(), 'GCC') > 0

  ! From version 15 on, gfortran passes no trace of a lost stride.
  if (.not. is_gnu .or. llt(compiler_version(), 'GCC version 15')) then
    call lost_strides()
    call holders()
    call stale_spans()
  end if
  call shapes()
  call polymorphic()
  call no_elements()
  call finish()

contains

  !> flang passes the true stride, so there the last call has mapped a section.
  logical function is_mapped()
    is_mapped = stat == deepmap_ok
    if (is_gnu) call check_error(deepmap_error_invalid_argument, 'gfortran has dropped its stride')
  end function

  subroutine lost_strides()
    type(cell_t), target :: cells(3)
    type(part_t), pointer :: p(:)
    class(part_t), pointer :: any_part(:)
    type(deepmap_region) :: region

    call start('lost strides')
    cells%part%value = 1
    p => cells%part
    call deepmap_copyin(p, stat=stat, errmsg=message)
    if (is_mapped()) then
      cells%part%value = 0
      call deepmap_copyout(p)
    end if
    call check(same(cells%part%value, 1.0_dp) .and. same(cells%before, 0.0_dp), 'each part has its value')
    call deepmap_create(p(3:1:-2), stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_delete(p(3:1:-2))
    call deepmap_begin_region(region, p, deepmap_clause_copy, stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_end_region(region)
    any_part => cells%part
    call deepmap_copyin(any_part, stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_delete(any_part)
    call deepmap_copyin(cells%part, stat=stat, errmsg=message)
    if (is_gnu) call check_error(deepmap_error_invalid_argument, 'gfortran passes the wrong address')
    if (stat == deepmap_ok) call deepmap_delete(cells%part)

    p => cells(2:2)%part
    call deepmap_copyin(p)
    call check(deepmap_is_present(cells(2)%part), 'one element has no stride to lose')
    call deepmap_delete(p)
  end subroutine

  subroutine holders()
    type(wide_part_t), target :: wide(3)
    type(block_t), target :: blocks(2, 1, 1, 1, 1, 1, 2)
    type(face_t), target :: faces(2, 2)
    type(part_t), pointer :: p(:), deep(:, :, :, :, :, :, :)
    type(flux_t), pointer :: fluxes(:, :)

    call start('holders')
    p => wide%part_t
    call deepmap_copyin(p, stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_delete(p)
    deep => blocks%cell%part
    call deepmap_copyin(deep, stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_delete(deep)
    fluxes => faces%fluxes(2)
    call deepmap_copyin(fluxes, stat=stat, errmsg=message)
    if (is_mapped()) call deepmap_delete(fluxes)
  end subroutine

  subroutine shapes()
    type(part_t), target :: scalar, grid(0:3, 3), high(2, 1, 1, 1, 1, 1, 1, 2)
    type(cell_t), target :: cell
    type(deepmap_region) :: region
    type(deepmap_queue) :: queue
    real(dp) :: expected(0:3, 3)

    call start('shapes')
    scalar = part_t(1)
    grid = part_t(1)
    cell%pair = part_t(1)
    high = part_t(1)
    call deepmap_create_queue(queue)
    call deepmap_copyin(scalar)
    call deepmap_copyin(cell%pair, async=queue)
    call deepmap_copyin_object(high)
    call deepmap_begin_region(region, grid(3:0:-2, 2:3), deepmap_clause_copy)
    call deepmap_wait(queue)
    call deepmap_destroy_queue(queue)
    scalar = part_t()
    grid = part_t()
    cell%pair = part_t()
    high = part_t()
    call deepmap_copyout(scalar)
    call deepmap_copyout(cell%pair)
    call deepmap_copyout(high)
    call deepmap_end_region(region)
    expected = 0
    expected(1::2, 2:3) = 1
    call check(same([scalar%value, cell%pair%value], 1.0_dp), 'a scalar and an inline array come back')
    call check(same(sum(high%value), 4.0_dp), 'so does a rank of 8')
    call check(same(grid%value, expected), 'and of a section only its elements')

    call deepmap_begin_region(region, grid, deepmap_clause_present, deepmap_site('grid'), stat, message)
    call check_error(deepmap_error_not_present, 'grid')
    call pass_assumed_size(grid)
  end subroutine

  subroutine pass_assumed_size(a)
    type(part_t), target :: a(4, *)
    call deepmap_copyin_object(a, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_copyin(a(:, 1:3))
    call deepmap_update_self(a, stat=stat, errmsg=message)
    call check_error(deepmap_error_invalid_argument, 'assumed-size')
    call deepmap_delete(a(:, 1:3))
  end subroutine

  subroutine polymorphic()
    class(part_t), allocatable, target :: scalar, array(:)
    class(field_t), allocatable, target :: fields(:)
    type(wide_part_t), target :: wide(3)

    call start('polymorphic')
    allocate (scalar, source=wide_part_t(1, 2))
    allocate (array(3), source=wide_part_t(1, 2))
    allocate (flux_t :: fields(2))
    fields(2)%u = [1, 2]
    call deepmap_copyin(scalar)
    call deepmap_copyin(array)
    call deepmap_copyin(fields)
    call deepmap_create(wide)
    call check(deepmap_is_present(wide(3)%extra), 'an extension is mapped whole')
    call check(deepmap_is_present(fields(2)%u), 'so is that of an abstract type')
    call deepmap_delete(wide)
    call deepmap_delete(fields)
    call pass_on(wide)
    call check(deepmap_is_present(wide(3)%extra), 'and one behind a class dummy')
    call deepmap_delete(wide(2:))
    select type (scalar)
    type is (wide_part_t)
      scalar = wide_part_t()
      call deepmap_copyout(scalar)
      call check(same(scalar%extra, 2.0_dp), 'a scalar has its dynamic type')
    end select
    select type (array)
    type is (wide_part_t)
      array%extra = 0
      call deepmap_copyout(array)
      call check(same(array%extra, 2.0_dp), 'so has an array')
    end select
  end subroutine

  subroutine pass_on(array)
    class(part_t), target :: array(:)
    call deepmap_copyin(array(2:))
  end subroutine

  subroutine no_elements()
    type(part_t), target :: array(3)
    type(part_t), allocatable, target :: empty(:, :)
    type(part_t), allocatable, target :: unallocated(:)
    class(part_t), allocatable, target :: any_unallocated(:)
    type :: box_t
      type(part_t), pointer :: p(:)
    end type
    type(box_t), target :: box
    integer(c_int8_t), pointer :: bytes(:)
    type(deepmap_statistics) :: now

    call start('no elements')
    allocate (empty(2, 0))
    call deepmap_copyin(empty)
    call deepmap_create(array(2:1))
    call deepmap_copyin(unallocated)
    call deepmap_copyin(any_unallocated)
    ! Of a null pointer's descriptor, gfortran only sets the address.
    call c_f_pointer(c_loc(box), bytes, [storage_size(box) / 8])
    bytes = 99
    nullify (box%p)
    call deepmap_copyin(box%p)
    now = deepmap_get_statistics()
    call check(now%blocks == 0, 'nothing is mapped')
  end subroutine

  !> gfortran sets no span in `v = cshift(...)`. This gives an allocatable the one that the stack might have held.
  subroutine set_span(v, span)
    type(part_t), allocatable, target, intent(inout) :: v(:)
    integer, intent(in) :: span
    type :: box_t
      type(part_t), allocatable :: v(:)
    end type
    type(box_t), target :: box
    integer(c_intptr_t), pointer, volatile :: words(:)
    call move_alloc(v, box%v)
    call c_f_pointer(c_loc(box), words, [5])
    if (is_gnu) words(5) = span
    call move_alloc(box%v, v)
  end subroutine

  subroutine stale_spans()
    type(part_t), allocatable, target :: v(:)
    type(part_t) :: source(3)
    type(face_t) :: face
    type(cell_t) :: cell

    call start('stale spans')
    source = [part_t(1), part_t(2), part_t(3)]
    allocate (v(3))
    v = cshift(source, 1)
    call set_span(v, storage_size(face) / 8)
    call deepmap_copyin(v, stat=stat)
    call check(stat == deepmap_ok, 'the size of a type that holds no part means nothing')
    call deepmap_delete(v)

    call set_span(v, storage_size(cell) / 8)
    call deepmap_copyin(v, stat=stat, errmsg=message)
    if (is_gnu) call check_error(deepmap_error_invalid_argument, 'pass a(1:n)')
    if (stat == deepmap_ok) call deepmap_delete(v)
    call deepmap_copyin(v(1:3))
    v(:) = part_t()
    call deepmap_copyout(v)
    call check(same(v%value, [2.0_dp, 3.0_dp, 1.0_dp]), 'a section of all of it is taken')
  end subroutine
end program
