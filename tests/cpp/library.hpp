// Classes that a shared library and its program both map. Each is built with -fvisibility=hidden.
#include <deepmap.hpp>

#define EXPORTED __attribute__((visibility("default")))

struct EXPORTED Cell {
  std::vector<double> values{1};
};
DEEPMAP_MEMBERS(Cell, values);

struct EXPORTED Neighbours {
  std::vector<Cell*> followed{nullptr}, viewed{nullptr};
};
inline void deepmap_members(deepmap::Members& m, const Neighbours& neighbours) {
  m.pointers("followed", neighbours.followed);
  m.views("viewed", neighbours.viewed);
}

struct EXPORTED Grid {
  Neighbours neighbours;
  std::vector<std::optional<Cell>> optionals{Cell()};
  std::vector<std::vector<std::optional<int>>> nested{{1}};
  std::vector<std::array<std::optional<Cell>, 2>> arrays{{Cell(), std::nullopt}};
  std::vector<std::vector<double, deepmap::ManagedAllocator<double>>> managed{{}};
};
DEEPMAP_MEMBERS(Grid, neighbours, optionals, nested, arrays, managed);

EXPORTED void copy_in(Grid& grid);
