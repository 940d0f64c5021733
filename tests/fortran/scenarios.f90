! Runs on the emulated device and on a GPU.
program scenarios
  use arrays
  use by_hand
  use changes
  use graphs
  use results
  implicit none

  call first_program()
  call kinds()
  call sections()
  call independent_sections()
  call sections_with_allocatables()
  call components_of_arrays()
  call counts_and_regions()
  call queues()
  call hand_written_descriptions()
  call nesting('parent first')
  call nesting('child first')
  call sharing()
  call interior_pointers()
  call links_survive()
  call swap()
  call reallocation(first_to_leave=1)
  call reallocation(first_to_leave=2)
  call new_bounds()
  call new_allocatables()
  call change_after_many_updates()
  call bounds_through_a_part()
  call roles()
  call leftovers()
  call descriptors()
  call polymorphism()
  call many_small_blocks()
  call finish()
end program
