! The functions of library.h, for the types of types.F90. A call that fails ends the process.
module bench_shapes
  use, intrinsic :: iso_c_binding, only: c_int, c_loc, c_ptr, c_size_t
  use deepmap
  use bench_types
  use bench_types_deepmap
  implicit none
  private
  public :: bench_build, bench_free, bench_reallocate, bench_perform, bench_deviceptr

  integer(c_int), parameter :: rows = 0
  enum, bind(C)
    enumerator :: copyin, update_device, update_self, copyout, delete, links, element
  end enum

  ! One of the two stays empty.
  type(table_t), target :: table
  type(mesh_t), target :: mesh
  logical :: has_rows

contains

  type(c_ptr) function bench_build(kind, count, lengths) bind(C)
    integer(c_int), value :: kind
    integer(c_size_t), value :: count
    integer(c_size_t), intent(in) :: lengths(*)
    integer(c_size_t) :: i

    has_rows = kind == rows
    if (has_rows) then
      allocate (table%rows(count))
      do i = 1, count
        allocate (table%rows(i)%values(lengths(i)), source=0d0)
      end do
      bench_build = c_loc(table)
    else
      allocate (mesh%nodes(count))
      do i = 1, count
        allocate (mesh%nodes(i)%node)
        allocate (mesh%nodes(i)%node%position(lengths(3*i - 2)), source=0d0)
        allocate (mesh%nodes(i)%node%state(lengths(3*i - 1)), source=0d0)
        allocate (mesh%nodes(i)%node%gradient(lengths(3*i)), source=0d0)
      end do
      bench_build = c_loc(mesh)
    end if
  end function

  subroutine bench_free() bind(C)
    integer :: i

    if (has_rows) then
      do i = 1, size(table%rows)
        deallocate (table%rows(i)%values)
      end do
      deallocate (table%rows)
    else
      do i = 1, size(mesh%nodes)
        deallocate (mesh%nodes(i)%node%position, mesh%nodes(i)%node%state, mesh%nodes(i)%node%gradient)
        deallocate (mesh%nodes(i)%node)
      end do
      deallocate (mesh%nodes)
    end if
  end subroutine

  subroutine bench_reallocate(index, length) bind(C)
    integer(c_size_t), value :: index, length

    if (has_rows) then
      call replace(table%rows(index + 1)%values, length)
    else
      call replace(mesh%nodes(index + 1)%node%position, length)
    end if
  end subroutine

  ! The new array is allocated before the old one is freed, as in the other languages.
  subroutine replace(array, length)
    integer(c_size_t), intent(in) :: length
#ifdef BENCH_RAW
    real(kind(1d0)), pointer, intent(inout) :: array(:)
    real(kind(1d0)), pointer :: new(:)

    allocate (new(length), source=0d0)
    deallocate (array)
    array => new
#else
    real(kind(1d0)), allocatable, intent(inout) :: array(:)
    real(kind(1d0)), allocatable :: new(:)

    allocate (new(length), source=0d0)
    call move_alloc(new, array)
#endif
  end subroutine

  integer(c_int) function bench_perform(call, index) bind(C)
    integer(c_int), value :: call
    integer(c_size_t), value :: index

    if (has_rows) then
      select case (call)
      case (copyin); call deepmap_copyin(table)
      case (update_device); call deepmap_update_device(table)
      case (update_self); call deepmap_update_self(table)
      case (copyout); call deepmap_copyout(table)
      case (delete); call deepmap_delete(table)
      case (links); call deepmap_update_device(table, deepmap_links)
      case (element); call deepmap_update_device(table%rows(index + 1))
      end select
    else
      select case (call)
      case (copyin); call deepmap_copyin(mesh)
      case (update_device); call deepmap_update_device(mesh)
      case (update_self); call deepmap_update_self(mesh)
      case (copyout); call deepmap_copyout(mesh)
      case (delete); call deepmap_delete(mesh)
      case (links); call deepmap_update_device(mesh, deepmap_links)
      case (element); call deepmap_update_device(mesh%nodes(index + 1)%node)
      end select
    end if
    bench_perform = 0
  end function

  type(c_ptr) function bench_deviceptr() bind(C)
    type(table_t), pointer :: table_d
    type(mesh_t), pointer :: mesh_d

    if (has_rows) then
      call deepmap_deviceptr(table, table_d)
      bench_deviceptr = c_loc(table_d)
    else
      call deepmap_deviceptr(mesh, mesh_d)
      bench_deviceptr = c_loc(mesh_d)
    end if
  end function
end module bench_shapes
