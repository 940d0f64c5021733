! deepmap for Fortran: deep copies between host and GPU. docs/fortran.md is the manual.
!
! Compile this file with the compiler of the program, since module files belong to one compiler. flang 19 needs
! `-mmlir -allow-assumed-rank`.

include 'deepmap/fortran/core.inc'
include 'deepmap/fortran/devices.inc'
include 'deepmap/fortran/descriptions.inc'
include 'deepmap/fortran/verbs.inc'
include 'deepmap/fortran/observe.inc'

module deepmap
  use deepmap_core
  use deepmap_devices
  use deepmap_descriptions
  use deepmap_verbs
  use deepmap_observation
  implicit none
  private :: object, inspected, inspected_ranked, inspected_sequence, locate, located, c_deviceptr, c_call, conclude
  private :: copy_text, allocate_array
end module deepmap
