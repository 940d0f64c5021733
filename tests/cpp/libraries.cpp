// What a shared library has mapped, its program can update and copy back.
#include "library.hpp"

int main() {
  Grid grid;
  copy_in(grid);
  grid.optionals[0]->values[0] = 2;
  deepmap::update_self(grid.neighbours);
  deepmap::update_self(grid.optionals);
  deepmap::update_self(grid.nested);
  deepmap::update_self(grid.arrays);
  deepmap::update_self(grid.managed);
  deepmap::copyout(grid);
  return grid.optionals[0]->values[0] != 1 || deepmap::statistics().blocks != 0;
}
