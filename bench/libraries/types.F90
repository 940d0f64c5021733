! The shapes in Fortran: allocatable components, or with BENCH_RAW pointer components. `deepmap fortran` describes them.
#ifdef BENCH_RAW
#define STORAGE pointer
#define EMPTY => null()
#else
#define STORAGE allocatable
#define EMPTY
#endif
module bench_types
  implicit none
  integer, parameter, private :: dp = kind(1d0)

  type :: row_t
    real(dp), STORAGE :: values(:) EMPTY
  end type

  type :: table_t
    type(row_t), STORAGE :: rows(:) EMPTY
  end type

  type :: node_t
    real(dp), STORAGE :: position(:) EMPTY, state(:) EMPTY, gradient(:) EMPTY
  end type

  type :: slot_t
    type(node_t), STORAGE :: node EMPTY
  end type

  type :: mesh_t
    type(slot_t), STORAGE :: nodes(:) EMPTY
  end type
end module bench_types
