// Times deepmap beside GCC's own OpenACC data routines, warm and in one run, and prints `name milliseconds` lines.
//
// "enter" lasts until a `present` loop may start: for GCC a copyin and an attach per row, for deepmap one call with the
// bridge's registration. After each transfer the receiving side adds one to every element, and the host checks the sum.
//
//     peer [SCALE [SHAPE [--deepmap-only]]]
//
// SCALE shrinks the two large shapes, and is 1 by default. SHAPE is matrix, flat or rows, and all three by default.
#include <deepmap.hpp>
#include <deepmap_openacc.h>
#include <openacc.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

struct Matrix {
  explicit Matrix(const std::vector<int>& row_lengths)
      : rows(static_cast<int>(row_lengths.size())), lengths(new int[rows]), data(new double*[rows]) {
    for (int i = 0; i < rows; ++i) std::fill_n(data[i] = new double[row_lengths[i]], lengths[i] = row_lengths[i], i);
  }
  Matrix(const Matrix&) = delete;
  ~Matrix() {
    for (int i = 0; i < rows; ++i) delete[] data[i];
    delete[] data;
    delete[] lengths;
  }

  std::size_t bytes(int row) const { return lengths[row] * sizeof(double); }

  int rows;
  int* lengths;
  double** data;
};

void deepmap_members(deepmap::Members& m, const Matrix& a) {
  m.array("lengths", a.lengths, a.rows);
  m.jagged("data", a.data, a.rows, [&](std::size_t row) { return a.lengths[row]; });
}

struct Deepmap {
  static constexpr const char* name = "deepmap";
  static void enter(Matrix& a) { deepmap::copyin(a); }
  static void update_device(Matrix& a) { deepmap::update_device(a); }
  static void update_self(Matrix& a) { deepmap::update_self(a); }
  static void leave(Matrix& a) { deepmap::release(a); }
};

struct Gcc {
  static constexpr const char* name = "gcc";

  template <class T> static void enter_member(T*& pointer, std::size_t bytes) {
    acc_copyin(pointer, bytes);
    acc_attach(reinterpret_cast<void**>(&pointer));
  }
  static void enter(Matrix& a) {
    acc_copyin(&a, sizeof a);
    enter_member(a.lengths, a.rows * sizeof *a.lengths);
    enter_member(a.data, a.rows * sizeof *a.data);
    for (int i = 0; i < a.rows; ++i) enter_member(a.data[i], a.bytes(i));
  }
  static void update_device(Matrix& a) {
    for (int i = 0; i < a.rows; ++i) acc_update_device(a.data[i], a.bytes(i));
  }
  static void update_self(Matrix& a) {
    for (int i = 0; i < a.rows; ++i) acc_update_self(a.data[i], a.bytes(i));
  }
  static void leave(Matrix& a) {
    for (int i = 0; i < a.rows; ++i) acc_delete(a.data[i], a.bytes(i));
    acc_delete(a.data, a.rows * sizeof *a.data);
    acc_delete(a.lengths, a.rows * sizeof *a.lengths);
    acc_delete(&a, sizeof a);
  }
};

void add_one(Matrix& a) {
  const int rows = a.rows;
#pragma acc parallel loop gang present(a)
  for (int i = 0; i < rows; ++i) {
    double* const row = a.data[i];
    const int length = a.lengths[i];
#pragma acc loop vector
    for (int j = 0; j < length; ++j) row[j] += 1;
  }
}

double milliseconds(void (*operation)(Matrix&), Matrix& a) {
  const auto start = std::chrono::steady_clock::now();
  operation(a);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Prints the medians of `runs` rounds, which follow one that warms up, and returns that of entering.
template <class Side> double measure(const char* shape, const std::vector<int>& lengths, int runs) {
  Matrix a(lengths);
  std::array<std::vector<double>, 3> times;
  for (int round = 0; round <= runs; ++round) {
    times[0].push_back(milliseconds(Side::enter, a));
    add_one(a);
    times[2].push_back(milliseconds(Side::update_self, a));
    for (int i = 0; i < a.rows; ++i) std::for_each(a.data[i], a.data[i] + a.lengths[i], [](double& x) { x += 1; });
    times[1].push_back(milliseconds(Side::update_device, a));
    add_one(a);
    Side::update_self(a);
    Side::leave(a);
  }
  for (int i = 0; i < a.rows; ++i) {
    if (std::count(a.data[i], a.data[i] + a.lengths[i], i + 3 * (runs + 1)) == a.lengths[i]) continue;
    std::fprintf(stderr, "row %d of %s is wrong after %s\n", i, shape, Side::name);
    std::exit(1);
  }
  const char* const operations[] = {"enter", "update_device", "update_self"};
  for (int operation = 0; operation < 3; ++operation) {
    std::sort(times[operation].begin() + 1, times[operation].end());
    std::printf("%s.%s.%s %.4f\n", shape, operations[operation], Side::name, times[operation][1 + runs / 2]);
  }
  std::fflush(stdout);
  return times[0][1 + runs / 2];
}

struct Shape {
  const char* name;
  std::vector<int> lengths;
  int runs;
};

int main(int argc, char** argv) {
  const double scale = argc > 1 ? std::atof(argv[1]) : 1;
  const std::string chosen = argc > 2 ? argv[2] : "", option = argc > 3 ? argv[3] : "";
  const bool is_shape = argc <= 2 || chosen == "matrix" || chosen == "flat" || chosen == "rows";
  if (argc > 4 || !(scale > 0 && scale <= 1) || !is_shape || (argc > 3 && option != "--deepmap-only")) {
    return std::fputs("usage: peer [SCALE, above 0 up to 1 [matrix|flat|rows [--deepmap-only]]]\n", stderr), 2;
  }
  if (deepmap_use_openacc() != DEEPMAP_OK) return 1;
  if (acc_get_device_type() == acc_device_host) return std::fputs("OpenACC has no device to compare on\n", stderr), 77;
  const auto scaled = [&](int count) { return std::max(1, static_cast<int>(count * scale)); };

  std::vector<int> rows(scaled(100000));
  std::mt19937 random(1);
  for (int& length : rows) length = 8 + static_cast<int>(random() % 249);

  // GCC takes seconds for a round of a large shape, so it gets few.
  const Shape shapes[] = {
      {"matrix", std::vector<int>(6, 10), 101}, {"flat", std::vector<int>(16, scaled(8 << 20)), 1}, {"rows", rows, 1}};
  for (const auto& [name, lengths, runs] : shapes) {
    if (!chosen.empty() && chosen != name) continue;
    // deepmap goes first, and gives its memory back.
    const double ours = measure<Deepmap>(name, lengths, std::max(runs, 3));
    deepmap::trim();
    if (!option.empty()) continue;
    const double ratio = measure<Gcc>(name, lengths, runs) / ours;
    if (lengths != rows) continue;
    std::fprintf(stderr, "on %s, %zu rows are ready %.0f times sooner with deepmap\n", deepmap::current_device().name,
                 rows.size(), ratio);
  }
}
