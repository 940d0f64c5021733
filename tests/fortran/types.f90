! The types of the scenarios.
module mesh_types
  use, intrinsic :: iso_c_binding, only: c_ptr, c_null_ptr
  implicit none
  integer, parameter, private :: dp = kind(1d0)

  type :: row_t
    real(dp), allocatable :: v(:)
  end type

  type :: block_t
    real(dp) :: weight = 0
    real(dp), allocatable :: u(:, :), spare(:, :)
    real(dp), pointer :: edge(:, :) => null()
    type(row_t), allocatable :: rows(:)
  end type

  type :: mesh_t
    real(dp) :: dt = 0
    type(block_t), allocatable :: blocks(:)
    type(row_t) :: corners(-1:0)
    real(dp), allocatable :: total
    character(len=:), allocatable :: title, tags(:)
    character(len=:), allocatable :: log  !$deepmap skip
  end type

  type :: quantity_t
    character(len=5), allocatable :: unit
  end type

  type :: user_t
    type(row_t), pointer :: table => null()
  end type

  type :: node_t
    real(dp) :: value = 0
    type(node_t), pointer :: next => null(), previous => null()
  end type

  type :: line_t
    real(dp), pointer :: cells(:) => null()
  end type

  type :: buffer_t
    real(dp), pointer :: cursor, tail(:), own  !$deepmap view
    type(c_ptr) :: raw = c_null_ptr  !$deepmap view
    real(dp) :: field = 0
    real(dp), allocatable :: data(:)
    type(line_t), allocatable :: lines(:)
  end type

  type :: wave_t
    real(dp), allocatable :: old(:), now(:), new(:)
    real(dp) :: residual = 0
    real(dp), allocatable :: work(:)  !$deepmap scratch
    !$deepmap input
    real(dp), allocatable :: speed(:)
  end type

  type :: particle_t
    real(dp) :: x = 0, y = 0
  end type

  type :: cloud_t
    type(particle_t), allocatable :: particles(:)
    real(dp), pointer :: ys(:) => null()
  end type
end module mesh_types

module model_types
  use deepmap
  implicit none
  integer, parameter, private :: dp = kind(1d0)

  type, abstract :: model_t
    real(dp) :: gamma = 0
  contains
    procedure(value_of), deferred :: pressure
    procedure :: offload
  end type

  abstract interface
    real(dp) function value_of(self)
      import
      class(model_t), intent(in) :: self
    end function
  end interface

  type, extends(model_t) :: ideal_t
    real(dp), allocatable :: cv(:)
  contains
    procedure :: pressure => ideal_pressure
  end type

  type :: fluid_t
    class(model_t), allocatable :: model, zones(:)
    class(model_t), pointer :: borrowed => null()
    class(*), allocatable :: extra
    procedure(value_of), pointer, nopass :: hook => null()
  end type

contains

  subroutine offload(self)
    class(model_t), target, intent(inout) :: self
    call deepmap_copyin_object(self)
  end subroutine

  real(dp) function ideal_pressure(self)
    class(ideal_t), intent(in) :: self
    ideal_pressure = self%gamma * sum(self%cv)
  end function
end module model_types

module more_models
  use model_types, only: gas => ideal_t
  use mesh_types, only: row_t
  implicit none

  type, extends(gas) :: stiffened_t
    real(kind(1d0)), allocatable :: p_inf(:)
  end type

  type, extends(stiffened_t) :: tabulated_t
    type(row_t), allocatable :: table(:)
  end type
end module more_models
