// Each way to describe a member, and each standard container.
#include <array>
#include <complex>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check.hpp"

using deepmap::elements;
using deepmap::get;

namespace library {

// A class that cannot be edited.
class Sealed {
public:
  explicit Sealed(std::vector<int>& values) : values_(values.data()), count_(values.size()) {}
  DEEPMAP_HOST_DEVICE int& last() { return values_[count_ - 1]; }

private:
  int* __restrict values_;
  std::size_t count_;
};

} // namespace library

DEEPMAP_ACCESSOR(values_of, library::Sealed, values_);
DEEPMAP_ACCESSOR(count_of, library::Sealed, count_);
inline void deepmap_members(deepmap::Members& m, const library::Sealed& s) {
  m.array("values", values_of(s), count_of(s));
}

namespace members {

TEST(private_members_of_a_class_that_cannot_be_edited) {
  std::vector<int> values{1, 2, 3};
  library::Sealed host(values);
  library::Sealed* sealed = deepmap::copyin(host);
  CHECK(on_device(KERNEL() { return sealed->last()++; }) == 3);
  deepmap::copyout(host);
  CHECK(values[2] == 4);
}

template <class T> struct Vec { T x, y; };
template <class T> DEEPMAP_PLAIN(Vec<T>);

template <class T, int N> struct Bag { std::vector<T> items = std::vector<T>(N); };
template <class T, int N> DEEPMAP_MEMBERS((Bag<T, N>), items);

struct Empty {};

class Hidden : Bag<Vec<float>, 2>, Vec<int>, Empty {
  friend void deepmap_members(deepmap::Members&, const Hidden&);

public:
  Hidden() : Vec<int>{3, 4} {}
  DEEPMAP_HOST_DEVICE float& second() { return elements(items)[1].y; }
  DEEPMAP_HOST_DEVICE int& own() { return y; }
};
void deepmap_members(deepmap::Members& m, const Hidden& h) {
  m.base<Bag<Vec<float>, 2>>(h);
  m.base<Vec<int>>(h);
  m.base<Empty>(h);
}

TEST(templates_and_private_bases) {
  Hidden host;
  Hidden* hidden = deepmap::copyin(host);
  on_device(KERNEL() { return hidden->second() = static_cast<float>(++hidden->own()); });
  deepmap::update_self(host, deepmap::only("items[1]"));
  CHECK(host.second() == 5 && host.own() == 4);
  deepmap::copyout(host);
  CHECK(host.own() == 5);
}

namespace {
struct Internal {
  volatile int flag;
  const Vec<int> fixed[2][2];
};
DEEPMAP_MEMBERS(Internal, flag, fixed);

struct InternalPlain {
  int value;
};
DEEPMAP_PLAIN(InternalPlain);
} // namespace

TEST(classes_of_one_file_with_qualified_members) {
  std::pair<Internal, InternalPlain> host{{1, {{{}, {}}, {{}, {0, 2}}}}, {3}};
  auto* both = deepmap::copyin(host);
  on_device(KERNEL() { return both->second.value += both->first.flag + both->first.fixed[1][1].y; });
  deepmap::copyout(host);
  CHECK(host.second.value == 6);
}

struct Triangle {
  int** __restrict rows;
  int count;
  const int* const* constant_rows;
};
void deepmap_members(deepmap::Members& m, const Triangle& t) {
  m.jagged("rows", t.rows, t.count, [](std::size_t row) { return row; });
  m.jagged("constant_rows", t.constant_rows, 1, 2);
}

TEST(jagged_rows_take_their_lengths_from_a_callable) {
  static constexpr int constants[2] = {10, 20};
  static constexpr const int* constant_rows[1] = {constants};
  std::vector<int> one{1}, two{2, 3};
  int* rows[3] = {nullptr, one.data(), two.data()};
  Triangle host{rows, 3, constant_rows};
  Triangle* t = deepmap::copyin(host);
  parallel_for(
      3, KERNEL(int row) {
        for (int column = 0; column < row; ++column) t->rows[row][column] += t->constant_rows[0][column];
      });
  deepmap::copyout(host);
  CHECK(one == std::vector{11} && two == std::vector{12, 23});
}

struct Ranges {
  std::vector<int*> vector;
  int* inside[2];
  int** table;
  int count;
};
void deepmap_members(deepmap::Members& m, const Ranges& r) {
  m.pointers("vector", r.vector);
  m.pointers("inside", r.inside);
  m.pointers("table", r.table, r.count);
}

TEST(ranges_of_pointers_keep_shared_targets_and_nulls) {
  int a = 1, b = 2, *table[] = {&b, &a};
  Ranges host{{&a, nullptr, &b}, {nullptr, &a}, table, 2};
  const Ranges* r = deepmap::copyin(host);
  CHECK(on_device(KERNEL() {
    *elements(r->vector)[0] += 10, *r->inside[1] += 100, *r->table[1] += 1000, *r->table[0] += *elements(r->vector)[2];
    return !elements(r->vector)[1] && !r->inside[0];
  }));
  deepmap::copyout(host);
  CHECK(a == 1111 && b == 4);
}

template <class T> struct Aligned {
  using value_type = T;
  Aligned() = default;
  template <class U> Aligned(const Aligned<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::operator new (count * sizeof(T), std::align_val_t{64})); }
  void deallocate(T* memory, std::size_t) { ::operator delete (memory, std::align_val_t{64}); }
  bool operator==(const Aligned&) const { return true; }
  bool operator!=(const Aligned&) const { return false; }
};

enum class Colour : char { red, green };

struct Standard {
  std::vector<std::vector<std::vector<int>>> deep{{}, {{1}, {2, 3}}};
  std::vector<double, Aligned<double>> aligned{4, 5};
  std::array<std::vector<int>, 2> array{{{}, {6}}};
  std::vector<int> grid[2][2]{{{}, {}}, {{7}, {}}};
  std::array<Colour, 3> colours{};
  std::pair<int, std::vector<int>> pair{8, {9}};
  std::vector<std::complex<double>> complex{{10, 11}};
  std::unique_ptr<std::vector<int>> unique = std::make_unique<std::vector<int>>(1, 12);
  std::unique_ptr<int, void (*)(void*)> with_deleter{static_cast<int*>(std::calloc(1, sizeof(int))), std::free};
  std::optional<int> result;
};
DEEPMAP_MEMBERS(Standard, deep, aligned, array, grid, colours, pair, complex, unique, with_deleter, result);

TEST(standard_containers_work_in_kernels) {
  Standard host;
  host.result = 0;
  host.aligned.reserve(50);
  Standard* s = deepmap::copyin(host);
  CHECK(on_device(KERNEL() {
          elements(s->colours)[2] = Colour::green;
          *get(s->with_deleter) = 13;
          *get(s->result) = s->pair.first++;
          return elements(elements(elements(s->deep)[1])[1])[1]++ + elements(s->aligned)[1]++ +
                 elements(elements(s->array)[1])[0]++ + elements(s->grid[1][0])[0]++ + elements(s->pair.second)[0]++ +
                 elements(elements(s->complex)[0])[1]++ + elements(*get(s->unique))[0]++;
        }) == 3 + 5 + 6 + 7 + 9 + 11 + 12);
  deepmap::update_self(host, deepmap::only("grid[1][0]", "pair.second[0]", "array[1]"));
  CHECK(host.grid[1][0][0] == 8 && host.pair.second[0] == 10 && host.array[1][0] == 7 && host.pair.first == 8);
  deepmap::copyout(host);
  CHECK(host.deep[1][1][1] == 4 && host.aligned[1] == 6 && host.aligned.capacity() == 50 && host.pair.first == 9);
  CHECK(host.complex[0] == std::complex<double>(10, 12) && (*host.unique)[0] == 13 && *host.with_deleter == 13);
  CHECK(host.colours[2] == Colour::green && host.result == 8);
}

#if !defined(__CUDACC__)
TEST(a_plain_compiler_can_use_the_containers_own_functions) {
  Standard host;
  const auto region = deepmap::copy(host);
  const Standard& s = *region.deviceptr();
  CHECK(s.deep == host.deep && s.deep.data() != host.deep.data() && s.aligned.capacity() == 2 && s.deep[0].empty());
  CHECK(s.unique->at(0) == 12 && !s.result);
}
#endif

struct Shared : std::enable_shared_from_this<Shared> {
  int value = 5;
};
DEEPMAP_MEMBERS(Shared, value);

TEST(no_control_block_address_reaches_the_device) {
  auto host = std::make_shared<Shared>();
  const auto* shared = deepmap::copyin(host);
  CHECK(on_device(KERNEL() {
    const auto *own = reinterpret_cast<const std::size_t*>(shared),
               *base = reinterpret_cast<const std::size_t*>(get(*shared));
    return own[1] == 0 && base[0] == 0 && base[1] == 0 && get(*shared)->value++ == 5;
  }));
  const auto second = host->shared_from_this();
  deepmap::copyout(host);
  CHECK(host->value == 6 && host.use_count() == 2 && host->shared_from_this() == second);
}

struct Maybe {
  std::optional<std::pair<int, std::vector<int>>> value;
};
DEEPMAP_MEMBERS(Maybe, value);

TEST(an_optional_may_be_filled_and_emptied_between_updates) {
  Maybe host;
  const Maybe* maybe = deepmap::copyin(host);
  const auto read = KERNEL() {
    return get(maybe->value) ? get(maybe->value)->first + elements(get(maybe->value)->second)[0] : -1;
  };
  CHECK(on_device(read) == -1);
  host.value.emplace(30, std::vector{4});
  CHECK_ERROR(deepmap::update_self(host), UNSENT, "Maybe.value");
  deepmap::update_device(host, deepmap::links);
  CHECK(on_device(read) == 34);
  host.value.reset();
  deepmap::update_device(host);
  CHECK(on_device(read) == -1);
  deepmap::copyout(host);
  CHECK(!host.value);
}

#if __cplusplus >= 202002L
struct Spans {
  std::vector<int> all{0, 1, 2, 3, 4};
  std::span<int> tail = std::span(all).subspan(3);
  std::span<const int, 2> other;
};
DEEPMAP_MEMBERS(Spans, tail, all, other);

TEST(a_span_maps_its_elements_or_stays_inside_their_owner) {
  static constexpr int constants[2] = {7, 8};
  Spans host{.other = constants};
  Spans* s = deepmap::copyin(host);
  CHECK(on_device(KERNEL() {
    elements(s->tail)[1] = elements(s->other)[1];
    return elements(s->tail).size() == 2 && elements(s->all)[4] == 8;
  }));
  deepmap::copyout(host);
  CHECK(host.all[4] == 8);
}
#endif

struct Roles {
  int before = 1;
  Vec<int> input{2, 2};
  std::vector<int> mesh{3}, work = std::vector<int>(10'000);
  int after = 4;
  std::string log = "only the host has this";
};
void deepmap_members(deepmap::Members& m, const Roles& r) {
  m.member("before", r.before);
  m.input_only().member("input", r.input);
  m.input_only().member("mesh", r.mesh);
  m.scratch().member("work", r.work);
  m.member("after", r.after);
  m.skip("log", r.log);
}

TEST(input_scratch_and_skipped_members_do_not_come_back) {
  Roles host;
  const std::size_t sent = deepmap::statistics().bytes_up;
  Roles* r = deepmap::copyin(host);
  CHECK(deepmap::statistics().bytes_up - sent < 10'000);
  CHECK(on_device(KERNEL() {
          elements(r->work)[0] = 9;
          return r->before++ + r->input.x++ + elements(r->mesh)[0]++ + r->after++ +
                 *reinterpret_cast<std::size_t*>(&r->log);
        }) == 10);
  CHECK_ERROR(deepmap::update_self(host, deepmap::only("mesh", "input")), INVALID_ARGUMENT, "mesh is input-only");
  deepmap::update_self(host);
  deepmap::copyout(host);
  CHECK(host.before == 2 && host.after == 5 && host.input.x == 2 && host.mesh[0] == 3 && host.work[0] == 0);
  CHECK(host.log == "only the host has this");
}

struct Table {
  int size = 1;
  std::vector<int> values{2};
  int* output;
};
void deepmap_members(deepmap::Members& m, const Table& t) {
  m.member("size", t.size);
  m.member("values", t.values);
  m.pointer("output", t.output);
}

struct User {
  const Table* table;
  const double* weights;
};
void deepmap_members(deepmap::Members& m, const User& u) {
  m.pointer("table", u.table);
  m.array("weights", u.weights, 2);
}

TEST(what_is_const_is_never_written) {
  static constexpr double read_only[2] = {1, 2};
  int output = 0;
  Table table{1, {2}, &output};
  User host{&table, read_only};
  const User* user = deepmap::copyin(std::as_const(host));
  on_device(KERNEL() { return *user->table->output = static_cast<int>(user->weights[1]); });
  table.size = table.values[0] = 7;
  deepmap::copyout(host);
  CHECK(table.size == 7 && table.values[0] == 7 && output == 2);

  const auto region = deepmap::region<deepmap::Clause::copyin>(read_only);
  const double* weights = region.deviceptr();
  CHECK(on_device(KERNEL() { return weights[1]; }) == 2);
}

struct Grid {
  double *u, *ghosted;
  int nx, ny, n;
  int steps;
};
void deepmap_members(deepmap::Members& m, const Grid& g) {
  m.array("u", g.u, g.nx, g.ny);
  m.array("ghosted", g.ghosted, g.n + 2);
  m.length("ghosted", g.n);
  m.member("steps", g.steps);
}

TEST(lengths_travel_with_their_link) {
  std::vector<double> u(6), ghosted(3), larger(7);
  Grid host{u.data(), ghosted.data(), 2, 3, 1, 0};
  Grid* g = deepmap::copyin(host);
  host = {u.data(), larger.data(), 3, 2, 5, 99};
  CHECK_ERROR(deepmap::update_device(host, deepmap::links), WOULD_DISCARD, "Grid.ghosted");
  deepmap::update_device(host, deepmap::links | deepmap::discard);
  CHECK(on_device(KERNEL() { return g->nx == 3 && g->ny == 2 && g->n == 5 && g->steps == 0; }));
  on_device(KERNEL() { return ++g->ny; });
  CHECK_ERROR(deepmap::update_self(host), LINK_CHANGED, "Grid.u");
  CHECK(host.ny == 2);
  deepmap::release(host);
}

TEST(impossible_lengths_are_refused) {
  double u = 0;
  Grid negative{&u, nullptr, -2, -3, 0, 0}, huge{&u, nullptr, 1 << 30, 1 << 30, 0, 0},
      null{nullptr, nullptr, -1, 5, -9, 0};
  CHECK_ERROR(deepmap::copyin(negative), DESCRIPTION, "Grid.u", "-2");
  CHECK_ERROR(deepmap::copyin(huge), DESCRIPTION, "Grid.u");
  CHECK(deepmap::copy(null).deviceptr());
}

struct Sized {
  struct Extent {
    int before, count, after;
  } extent;
  double *u, *v;
};
DEEPMAP_PLAIN(Sized::Extent);
void deepmap_members(deepmap::Members& m, const Sized& s) {
  m.input_only().member("extent", s.extent);
  m.array("u", s.u, s.extent.count);
  m.array("v", s.v, s.extent.count);
}

TEST(two_links_may_share_a_length_inside_an_input_member) {
  double u[2] = {}, v[2] = {};
  Sized host{{1, 2, 3}, u, v};
  Sized* s = deepmap::copyin(host);
  on_device(KERNEL() { return s->extent.after++; });
  host.extent.count = 1;
  deepmap::update_device(host, deepmap::links | deepmap::discard);
  CHECK(on_device(KERNEL() { return s->extent.count; }) == 1);
  deepmap::copyout(host);
  CHECK(host.extent.after == 3);
}

struct Padded {
  char kind;
  double value;
  short tail;
};
DEEPMAP_MEMBERS(Padded, tail, kind, value);

TEST(a_kernel_may_change_padding) {
  std::vector<Padded> host(2);
  Padded* padded = deepmap::copyin(host.data(), 2);
  parallel_for(
      2 * sizeof(Padded), KERNEL(int byte) { reinterpret_cast<char*>(padded)[byte] = 1; });
  deepmap::copyout(host.data(), 2);
  CHECK(host[1].kind == 1 && host[1].tail == 0x101);
}

#if __has_builtin(__builtin_clear_padding)
struct PaddedWithLinks {
  char kind;
  std::vector<int> values;
  Padded work;
};
void deepmap_members(deepmap::Members& m, const PaddedWithLinks& p) {
  m.member("kind", p.kind);
  m.member("values", p.values);
  m.scratch().member("work", p.work);
}

TEST(a_kernel_may_change_padding_beside_links_and_in_scratch) {
  PaddedWithLinks host{0, {1}, {}};
  PaddedWithLinks* p = deepmap::copyin(host);
  parallel_for(
      sizeof(Padded), KERNEL(int byte) {
        reinterpret_cast<char*>(&p->work)[byte] = 1;
        if (byte < 8) reinterpret_cast<char*>(p)[byte] = 1;
      });
  deepmap::copyout(host);
  CHECK(host.kind == 1 && host.work.kind == 0);
}
#endif

struct Forgetful {
  int named, forgotten;
  double wide;
};
DEEPMAP_MEMBERS(Forgetful, named, wide);

struct Generous {
  int anything;
};
void deepmap_members(deepmap::Members& m, const Generous&) { m.rest_is_plain(); }

TEST(a_forgotten_member_is_not_taken_for_padding_or_for_a_neighbours_rest) {
  std::pair<Generous, Forgetful> host{};
  auto* both = deepmap::copyin(host);
  on_device(KERNEL() { return both->first.anything = 1; });
  deepmap::update_self(host);
  CHECK(host.first.anything == 1);
  on_device(KERNEL() { return both->second.forgotten = 1; });
  CHECK_ERROR(deepmap::update_self(host), UNNAMED_BYTES, "offset 12");
  deepmap::release(host);
}

// Their constructors let a derived class use the padding at their ends.
struct PlainSettings {
  PlainSettings() {}
  double step = 1;
  int order = 2;
};
DEEPMAP_PLAIN(PlainSettings);

struct DescribedSettings {
  DescribedSettings() {}
  double step = 1;
  int order = 2;
};
void deepmap_members(deepmap::Members& m, const DescribedSettings&) { m.rest_is_plain(); }

template <class Settings> struct Run : Settings {
  int result = 0;
};
template <class Settings> void deepmap_members(deepmap::Members& m, const Run<Settings>& run) {
  m.input_only().template base<Settings>(run);
  m.member("result", run.result);
}

TEST(a_member_in_the_tail_padding_of_an_input_base_comes_back) {
  std::pair<Run<PlainSettings>, Run<DescribedSettings>> host;
  static_assert(sizeof host.first == sizeof(PlainSettings));
  auto* runs = deepmap::copyin(host);
  on_device(KERNEL() { return runs->first.order = runs->second.order = runs->first.result = runs->second.result = 5; });
  deepmap::copyout(host);
  CHECK(host.first.result == 5 && host.second.result == 5);
  CHECK(host.first.order == 2 && host.second.order == 2);
}

struct Strayed {
  int& elsewhere;
};
void deepmap_members(deepmap::Members& m, const Strayed& s) { m.member("elsewhere", s.elsewhere); }

TEST(a_member_outside_its_object_is_refused) {
  const auto value = std::make_unique<int>();
  Strayed host{*value};
  CHECK_ERROR(deepmap::copyin(host), DESCRIPTION, "outside its 8 bytes");
}

} // namespace members
