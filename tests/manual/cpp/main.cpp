// What the fragments in docs/cpp.md leave out.
#include <deepmap.hpp>

#include <cassert>
#include <memory>
#include <vector>

template <class T> struct Array2D {
  T** data;
  int rows, cols;
};
#include "jagged.hpp"

namespace vendor {
class Grid {
public:
  Grid(double* values, int size) : values_(values), size_(size) {}

private:
  double* values_;
  int size_;
};
}  // namespace vendor
#include "accessors.hpp"

struct Model {
  virtual ~Model() = default;
  virtual double gamma() const { return 0; }
};
struct Tabulated : Model {};
struct IdealGas : Model {
  explicit IdealGas(double value) : value(value) {}
  double gamma() const override { return value; }
  double value;
};
void deepmap_members(deepmap::Members&, const Model&) {}
void deepmap_members(deepmap::Members&, const Tabulated&) {}
DEEPMAP_MEMBERS(IdealGas, value);
#include "register.hpp"

struct Block {
  std::vector<double> u = std::vector<double>(20, 1);
};
DEEPMAP_MEMBERS(Block, u);

struct Solver {
  double time = 0;
  std::vector<Block> blocks{4};
  std::vector<double> u = std::vector<double>(100, 2), v = u;
  Array2D<double> matrix;
  vendor::Grid mesh;
  std::unique_ptr<Model> model = std::make_unique<IdealGas>(1.3);

  Solver(double** rows, double* values) : matrix{rows, 1, 2}, mesh(values, 2) {}
};
DEEPMAP_MEMBERS(Solver, time, blocks, u, v, matrix, mesh, model);

int main() {
  using namespace deepmap;
  double row[2] = {3, 4}, *rows[1] = {row}, values[2] = {5, 6};
  Solver solver(rows, values);
  copyin(solver);
  Solver* const on_device = deviceptr(solver);
  assert(on_device->matrix.data[0] != row && on_device->matrix.data[0][1] == 4);
  assert(*deviceptr(values + 1) == 6 && get(on_device->model)->gamma() == 1.3);

  on_device->time = 7;
  const int first = 1, count = 2, stride = 3, count2 = 4, stride2 = 10;
#include "parts.inc"
  assert(solver.time == 7);
  release(solver);

  Solver a(rows, values), b(rows, values);
  copyin(a), copyin(b);
  const double* const traded = deviceptr(b.u.data());
#include "moves.inc"
  assert(elements(deviceptr(c)->u).data() == traded && !is_present(a));
  release(b), release(c);
}
