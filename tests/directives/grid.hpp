// The graph that the C++ tests map, and a loop on it for each kind of clause.
#ifndef GRID_HPP
#define GRID_HPP

#include <deepmap.hpp>

#include <algorithm>

#include "dialect.h"

#define RUN(test) (std::puts(#test), std::fflush(stdout), test(), CHECK(deepmap::statistics().blocks == 0))

namespace {

constexpr int n = 64;

// Whether loops work on a copy. If not, the runtime calls everything present.
bool is_separate;

#define CHECK_UNKNOWN(p) CHECK(!is_separate || !IS_KNOWN(p))

bool all_equal(const double* values, int count, double expected) {
  return std::all_of(values, values + count, [&](double value) { return value == expected; });
}

struct Grid {
  explicit Grid(int rows = 0) : count(n), rows(rows), u(new double[n]()), v(new double[n]()), table(new double*[rows]) {
    for (int i = 0; i < rows; ++i) table[i] = new double[2]();
  }
  Grid(const Grid&) = delete;
  ~Grid() {
    for (int i = 0; i < rows; ++i) delete[] table[i];
    delete[] table;
    delete[] u;
    delete[] v;
  }

  void add_in_a_member_function() {
    LOOP(this[0:1])
    for (int i = 0; i < count; ++i) u[i] += 1;
  }

  int count, rows;
  double *u, *v, **table;
  double* view = nullptr;
  double time = 0;
};

void deepmap_members(deepmap::Members& m, const Grid& grid) {
  m.array("u", grid.u, grid.count);
  m.array("v", grid.v, grid.count);
  m.jagged("table", grid.table, grid.rows, 2);
  m.view("view", grid.view);
  m.member("time", grid.time);
}

void add_through_the_root(Grid& grid) {
  const int count = grid.count;
  LOOP(grid)
  for (int i = 0; i < count; ++i) grid.u[i] += 1;
}

void add_through_a_member_clause(Grid& grid) {
  Grid* const g = &grid;
  const int count = grid.count;
  LOOP(g[0:1], g->u[0:count])
  for (int i = 0; i < count; ++i) g->u[i] += 1;
}

void add_to_an_array(double* values, int count) {
  LOOP(values[0:count])
  for (int i = 0; i < count; ++i) values[i] += 1;
}

} // namespace

#endif
