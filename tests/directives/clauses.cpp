// What clauses and routines find in a graph of many rows, where loops work on a copy. With --static, libgomp is linked
// into the program and announces nothing. Any other argument makes a mistake that must stop the program.
// GCC does not count a data directive as a use of its variables.
#include <dlfcn.h>
#include <malloc.h>

#include <string>
#include <vector>

#include "grid.hpp"

namespace {

constexpr int rows = 5000;

void add_to_every_row(Grid& grid) {
  LOOP(grid)
  for (int i = 0; i < rows; ++i) grid.table[i][0] += 1, grid.table[i][1] += 1;
}

void every_kind_of_clause_finds_every_row() {
  Grid grid(rows);
  deepmap::copyin(grid);
  for (int i = 0; i < rows; ++i) {
    double* row = grid.table[i];
    switch (i % 50) {
    case 0: add_to_an_array(row, 2); break;
    case 1: {
      COPYING_LOOP(row[0:2])
      for (int j = 0; j < 2; ++j) row[j] += 1;
    } break;
    case 2: {
      DATA(row[0:2]) add_to_an_array(row, 2);
    } break;
    case 3: {
      ENTER_DATA(row[0:2])
      add_to_an_array(row, 2);
      EXIT_DATA(row[0:2])
    } break;
    case 4: {
      std::fill_n(row, 2, 1);
      UPDATE_DEVICE(row[0:2])
    } break;
    case 5: {
      const void* const expected = deepmap_deviceptr(row);
      WITH_DEVICE_ADDRESS(row) CHECK(row == expected);
    } break;
    default: CHECK(IS_KNOWN(row + 1));
    }
  }
  add_to_every_row(grid);
  CHECK(all_equal(grid.table[1], 2, 0));
  deepmap::copyout(grid);
  for (int i = 0; i < rows; ++i) CHECK(all_equal(grid.table[i], 2, i % 50 < 5 ? 2 : 1) && !IS_KNOWN(grid.table[i]));
}

void a_member_clause_leaves_the_links_of_a_large_graph_whole() {
  std::vector<Grid> grids(rows / 2);
  deepmap::copyin(grids);
  for (Grid* grid : {&grids.front(), &grids.back()}) {
    add_through_a_member_clause(*grid);
    add_through_the_root(*grid);
  }
  deepmap::copyout(grids);
  CHECK(all_equal(grids.front().u, n, 2) && all_equal(grids[1].u, n, 0) && all_equal(grids.back().u, n, 2));
}

void a_row_that_the_runtime_has_mapped_is_refused() {
  Grid grid(rows);
  [[maybe_unused]] double* const row = grid.table[4321];
  DATA(row[0:2]) {
    CHECK(deepmap::statistics().blocks == 0);
    try {
      deepmap::copyin(grid);
    } catch (const deepmap::Error& error) {
      CHECK(std::string(error.what()).find("table[4321] cannot be mapped") != std::string::npos);
    }
    CHECK(deepmap::statistics().blocks == 0);
  }
  deepmap::copy(grid).end();
}

// libgomp keeps a counter for each word of a block in which it attaches a pointer.
struct Holder {
  double *pointer, padding[8192];
};

// Returns how much of the heap is in use afterwards.
std::size_t enter_and_leave(Grid& grid, Holder* holder, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    deepmap::copyin(grid);
    deepmap_copyin(holder, sizeof *holder);
    add_through_a_member_clause(grid);
    LOOP(holder[0:1], holder->pointer[0:n])
    for (int i = 0; i < n; ++i) holder->pointer[i] += 1;
    deepmap_delete(holder, sizeof *holder);
    deepmap::copyout(grid);
  }
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void entries_and_clauses_leak_nothing() {
  Grid grid(100);
  Holder holder{grid.v, {}};
  const std::size_t before = enter_and_leave(grid, &holder, 50);
  CHECK(enter_and_leave(grid, &holder, 200) < before + sizeof holder);
  CHECK(all_equal(grid.u, n, 250) && all_equal(grid.v, n, 250));
}

// ---- With announced directives only ----

void an_update_directive_leaves_each_side_its_pointers() {
  Grid grid(2);
  [[maybe_unused]] Grid* const g = &grid;
  double* const u = grid.u;
  deepmap::copyin(grid);
  LOOP(grid)
  for (int i = 0; i < 1; ++i) grid.time = 3;
  UPDATE_SELF(g[0:1])
  CHECK(grid.time == 3 && grid.u == u);
  grid.time = 4;
  UPDATE_DEVICE(g[0:1])
  LOOP(grid)
  for (int i = 0; i < n; ++i) grid.u[i] = grid.time;
  deepmap::copyout(grid);
  CHECK(all_equal(u, n, 4));
}

void a_library_that_is_loaded_later_finds_a_row() {
  Grid grid(rows);
  deepmap::copyin(grid);
  void* const library = dlopen(LATE_LIBRARY, RTLD_NOW);
  CHECK(library);
  reinterpret_cast<void (*)(double*, int)>(dlsym(library, "add_in_a_late_library"))(grid.table[77], 2);
  CHECK(all_equal(grid.table[77], 2, 0));
  deepmap::copyout(grid);
  CHECK(all_equal(grid.table[77], 2, 1));
}

#ifdef TEST_OPENMP

void the_runtimes_own_forms_work() {
  Grid grid(rows), *const g = &grid;
  double *const first = grid.table[10], *const second = grid.table[20];
#pragma omp parallel num_threads(1)
  {
#pragma omp task depend(out: g)
    deepmap::copyin(*g);
#pragma omp target map(tofrom: first[0:2]) depend(in: g) nowait
    first[0] = 7;
  }
  CHECK(first[0] == 0);
  grid.time = 8;
  // The pointer has no clause.
#pragma omp target map(always, to: g[0:1])
  second[0] = g->u[0] = g->time;
  deepmap::copyout(grid);
  CHECK(first[0] == 7 && second[0] == 8 && grid.u[0] == 8);
}

void make_a_mistake() {
  Grid grid, *const g = &grid;
  CHECK(USE_RUNTIME() == DEEPMAP_OK);
  deepmap::copyin(grid);
#pragma omp target map(always, from: g[0:1])
  g->time = 1;
}

#else

void the_runtimes_own_forms_work() {
  Grid grid(rows);
  [[maybe_unused]] Grid* const g = &grid;
  double** const table = grid.table;
  constexpr std::size_t bytes = 2 * sizeof(double);
  deepmap::copyin(grid);
  CHECK(acc_deviceptr(table[1] + 1) == deepmap_deviceptr(table[1] + 1));
  CHECK(acc_hostptr(deepmap_deviceptr(table[2])) == table[2]);
  CHECK(acc_pcopyin(table[3], bytes) == deepmap_deviceptr(table[3]));
  CHECK(acc_create(table[4], bytes) == deepmap_deviceptr(table[4]));
  acc_attach(reinterpret_cast<void**>(&table[5]));
  acc_detach_finalize(reinterpret_cast<void**>(&table[5]));
#pragma acc enter data copyin(g->u[0:n])
#pragma acc exit data delete(g->u[0:n]) finalize
  acc_update_device(table, rows * sizeof *table);
  add_to_every_row(grid);
  add_through_the_root(grid);
  acc_update_self(table[6], bytes);
  CHECK(table[6][0] == 1 && table[7][0] == 0);

  // So many arguments reach libgomp on the stack.
  double* const row = table[8];
  const int one = grid.count / n;
#pragma acc parallel loop copy(row[0:2]) num_gangs(one) async(one + 4) wait(1, 2, 3, 4, 6, 7)
  for (int j = 0; j < 2; ++j) row[j] += 1;
#pragma acc wait(5)
  acc_update_self(row, bytes);
  CHECK(all_equal(row, 2, 2));
  deepmap::copyout(grid);
  CHECK(table[5][0] == 1 && all_equal(grid.u, n, 1));
}

// The set-up cannot know what was mapped before it, so the first clause finds the two copies.
void make_a_mistake() {
  Grid grid(rows);
  acc_copyin(grid.table[9], 2 * sizeof(double));
  CHECK(USE_RUNTIME() == DEEPMAP_OK);
  deepmap::copyin(grid);
  add_to_an_array(grid.table[9], 2);
}

#endif

} // namespace

int main(int argc, char** argv) {
  const bool is_static = argc > 1 && argv[1] == std::string("--static");
  if (argc > 1 && !is_static) return make_a_mistake(), 0;
  CHECK(USE_RUNTIME() == DEEPMAP_OK);
  is_separate = !IS_KNOWN(&argc);
  CHECK(is_separate);

  RUN(every_kind_of_clause_finds_every_row);
  RUN(a_member_clause_leaves_the_links_of_a_large_graph_whole);
  RUN(a_row_that_the_runtime_has_mapped_is_refused);
  RUN(entries_and_clauses_leak_nothing);
  if (!is_static) {
    RUN(an_update_directive_leaves_each_side_its_pointers);
    RUN(a_library_that_is_loaded_later_finds_a_row);
    RUN(the_runtimes_own_forms_work);
  }
  std::puts("all hold");
}
