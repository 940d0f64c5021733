#include "library.hpp"

void copy_in(Grid& grid) { deepmap::copyin(grid); }
