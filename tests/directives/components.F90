! What Fortran loops see of a mapped derived type and of common blocks, for OpenACC or, with TEST_OPENMP, for OpenMP.
#ifdef TEST_OPENMP
#define LOOP(data) !$omp target teams distribute parallel do map(alloc: data)
! gfortran 12 allows no map clause on a type with allocatable components, but maps it implicitly.
#define TYPE_LOOP(data) IMPLICIT_LOOP
#define IMPLICIT_LOOP !$omp target teams distribute parallel do
#define PROBE deepmap_probe_openmp
#define MEMBER_SUM 13
#else
#define LOOP(data) !$acc parallel loop present(data)
#define TYPE_LOOP(data) LOOP(data)
#define IMPLICIT_LOOP !$acc parallel loop
#define PROBE deepmap_probe_openacc
#define MEMBER_SUM 24
#endif

module meshes
  use deepmap
  implicit none
  integer, parameter :: n = 16

  type :: block_t
    integer, allocatable :: u(:, :)
  end type

  type :: mesh_t
    integer, allocatable :: density(:), spare(:)
    type(block_t), allocatable :: blocks(:)
  end type

contains

  subroutine describe()
    type(block_t), target, save :: block
    type(mesh_t), target, save :: mesh
    type(deepmap_description) :: d
    if (d%begin('block_t', block)) then
      allocate (block%u(1, 1))
      call d%allocatable('u', block%u)
      call d%finish()
    end if
    if (d%begin('mesh_t', mesh)) then
      allocate (mesh%density(1), mesh%spare(1), mesh%blocks(1))
      call d%allocatable('density', mesh%density)
      call d%allocatable('spare', mesh%spare)
      call d%allocatable('blocks', mesh%blocks)
      call d%finish()
    end if
  end subroutine

  !> Adds 4 to each density, in a loop of each kind.
  subroutine add_four(g)
    type(mesh_t), target, intent(inout) :: g
    integer :: i, last
    last = size(g%density)

    ! On the loop itself, this clause crashes gfortran 12 when `g` is a dummy.
    !$acc data present(g%density)
    TYPE_LOOP(g)
    do i = 1, last
      g%density(i) = g%density(i) + 1
    end do
    !$acc end data
    TYPE_LOOP(g)
    do i = 1, last
      g%density(i) = g%density(i) + 1
    end do
    IMPLICIT_LOOP
    do i = 1, last
      g%density(i) = g%density(i) + 1
    end do
    call add_one(g%density, last)
  end subroutine

  !> A kernel as real codes have them, which takes a plain array.
  subroutine add_one(density, last)
    integer, intent(in) :: last
    integer, intent(inout) :: density(last)
    integer :: i
    LOOP(density)
    do i = 1, last
      density(i) = density(i) + 1
    end do
  end subroutine

  subroutine number_blocks(g)
    type(mesh_t), target, intent(inout) :: g
    integer :: k, i
    TYPE_LOOP(g)
    do k = 0, 3
      do i = -2, n
        g%blocks(k)%u(i, 1) = 100 * k + i
      end do
    end do
    call add_one(g%blocks(2)%u, size(g%blocks(2)%u))
  end subroutine

  !> Tiles whose arrays go to kernels one by one, and are named by clauses, updates and routines.
  subroutine check_many_tiles()
#ifndef TEST_OPENMP
    use openacc, only: acc_copyin, acc_copyout
#endif
    integer, parameter :: tiles = 3000
    type(mesh_t), target :: g
    integer :: k
    allocate (g%blocks(tiles))
    do k = 1, tiles
      allocate (g%blocks(k)%u(2, 2), source=k)
    end do
    call deepmap_copyin_object(g)
    do k = 2, tiles, 7
#ifndef TEST_OPENMP
      call acc_copyin(g%blocks(k)%u)
#endif
      call add_one(g%blocks(k)%u, 4)
#ifndef TEST_OPENMP
      call acc_copyout(g%blocks(k)%u)
#endif
    end do
    !$acc enter data attach(g%blocks(tiles)%u)
    !$acc exit data detach(g%blocks(tiles)%u)
    !$acc data present(g%blocks(tiles - 1)%u)
    !$acc end data
    g%blocks(1)%u = -5
    !$acc update device(g%blocks(1)%u)
#ifdef TEST_OPENMP
    call deepmap_update_device(g%blocks(1)%u)
#endif
    !$acc update self(g)
    TYPE_LOOP(g)
    do k = 1, tiles
      g%blocks(k)%u(2, 2) = g%blocks(k)%u(2, 2) + 10
    end do
    call deepmap_copyout_object(g)
    if (g%blocks(1)%u(2, 2) /= 5) error stop 'the updated tile is wrong'
    do k = 2, tiles
      if (g%blocks(k)%u(2, 2) /= k + 10 + merge(1, 0, mod(k, 7) == 2)) error stop 'a tile is wrong'
    end do
  end subroutine

  subroutine copy_block_in()
    integer, target :: whole(2 * n)
    common /shared/ whole
    call deepmap_copyin(whole)
  end subroutine

  subroutine copy_block_out()
    integer, target :: whole(2 * n)
    common /shared/ whole
    call deepmap_copyout(whole)
  end subroutine

  subroutine add_members()
    integer :: first(n), second(n), i
    common /shared/ first, second
    IMPLICIT_LOOP
    do i = 1, n
      first(i) = first(i) + second(i)
      second(i) = second(i) + 1
    end do
  end subroutine
end module meshes

program components
  use meshes
#ifdef TEST_OPENMP
  use deepmap_openmp
  use omp_lib, only: omp_is_initial_device
#else
  use deepmap_openacc
  use openacc, only: acc_device_host, acc_on_device
#endif
  implicit none
  type(mesh_t), target :: g
  integer, allocatable :: held(:)
  integer, target :: first(n), second(n)
  common /shared/ first, second
  logical :: on_cpu(1)
  character(len=16) :: mistake
  integer :: i, k

#ifdef TEST_OPENMP
  call deepmap_use_openmp()
#else
  call deepmap_use_openacc()
#endif
  call PROBE('components')
  call describe()

  ! With an argument, an OpenMP region meets a common block that is mapped in parts, which must stop the program.
  call get_command_argument(1, mistake)
  if (mistake /= '') then
    call deepmap_copyin(first)
    if (mistake == 'both_members') call deepmap_copyin(second)
    call add_members()
    stop
  end if

  call check_many_tiles()
  allocate (g%density(n), g%spare(n), source=0)
  allocate (g%blocks(0:3))
  do k = 0, 3
    allocate (g%blocks(k)%u(-2:n, 0:1), source=0)
  end do

  call deepmap_copyin_object(g)
  call add_four(g)
  call number_blocks(g)
  call move_alloc(g%density, held)
  call move_alloc(g%spare, g%density)
  call move_alloc(held, g%spare)
  call deepmap_update_device_object(g, deepmap_links)
  call add_four(g)
  call add_four(g)
  call deepmap_update_self_object(g)
  if (any(g%spare /= 4) .or. any(g%density /= 8)) error stop 'the swapped arrays are wrong'
  do k = 0, 3
    if (any(g%blocks(k)%u(:, 1) /= [(100 * k + i + merge(1, 0, k == 2), i=-2, n)])) error stop 'a block is wrong'
  end do

  deallocate (g%density)
  allocate (g%density(1000), source=0)
  call deepmap_update_device_object(g)
  TYPE_LOOP(g%density)
  do i = 1, 1000
    g%density(i) = g%density(i) + 1
  end do
  call add_four(g)
  call deepmap_copyout_object(g)
  if (any(g%density /= 5)) error stop 'the reallocated array is wrong'

  ! A common block that is mapped whole, and then one member alone.
  first = 1
  second = 10
  call copy_block_in()
  call add_members()
  call add_one(first, n)
  call copy_block_out()
  if (any(first /= 12) .or. any(second /= 11)) error stop 'the whole common block is wrong'

  call deepmap_copyin(first)
#ifndef TEST_OPENMP
  ! gfortran's OpenMP regions reach members from the start of their block, so they need all of it.
  call add_members()
#endif
  !$acc data copy(/shared/)
  call add_one(first, n)
  !$acc end data
  call deepmap_copyout(first)
  if (any(first /= MEMBER_SUM)) error stop 'the member of the common block is wrong'

  IMPLICIT_LOOP
  do i = 1, 1
#ifdef TEST_OPENMP
    on_cpu(i) = omp_is_initial_device()
#else
    on_cpu(i) = acc_on_device(acc_device_host)
#endif
  end do
  print '(2a)', 'all hold; the loop ran on the ', merge('CPU', 'GPU', on_cpu(1))

contains

#ifdef TEST_OPENMP
  include 'deepmap_openmp_probe.inc'
#else
  include 'deepmap_openacc_probe.inc'
#endif
end program components
