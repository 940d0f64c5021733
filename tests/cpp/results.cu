// Short programs in which a result must not be lost: sharers, moves, reused addresses and calls that would do nothing.
#include <memory>
#include <utility>
#include <vector>

#include "check.hpp"

using namespace deepmap;

namespace {

using Values = std::vector<double>;

struct Field {
  Values u, v;
};
DEEPMAP_MEMBERS(Field, u, v);

struct Monitor {
  const double* watched;
  std::size_t count;
};
void deepmap_members(Members& m, const Monitor& monitor) { m.array("watched", monitor.watched, monitor.count); }

struct Stage {
  Values in, work, out;
};
void deepmap_members(Members& m, const Stage& stage) {
  m.input_only().member("in", stage.in);
  m.scratch().member("work", stage.work);
  m.member("out", stage.out);
}

void set_on_device(double& host, double value) {
  double* const there = deviceptr(host);
  on_device(KERNEL { return *there = value; });
}

double read_on_device(const double& host) {
  const double* const there = deviceptr(host);
  return on_device(KERNEL { return *there; });
}

} // namespace

TEST(a_const_pointer_or_a_const_root_holds_back_no_result) {
  Field field{{1, 2}, {3, 4}};
  Monitor monitor{field.u.data(), 2};
  copyin(field);
  copyin(monitor);
  copyin(std::as_const(field.v).data(), 2);
  set_on_device(field.u[0], 5);
  set_on_device(field.v[0], 6);
  copyout(field);
  CHECK(field.u[0] == 5 && field.v[0] == 6);
  release(field.v.data(), 2);
  copyout(monitor);
}

TEST(a_swap_between_roots_keeps_both_arrays) {
  Values a(3), b(3);
  copyin(a);
  copyin(b);
  set_on_device(a[1], 5);
  set_on_device(b[1], 6);
  std::swap(a, b);
  update_device(a, links);
  update_device(b, links);
  copyout(a);
  copyout(b);
  CHECK(a[1] == 6 && b[1] == 5);
}

// Moving an allocation and refilling it is all that deepmap sees of a free and an allocation at the same address.
TEST(a_new_vector_at_a_freed_address_gets_its_own_values) {
  Field old{{1, 2, 3}, {}};
  copyin(old);
  set_on_device(old.u[0], 5);
  Field fresh{std::exchange(old.u, Values(9)), {}};
  fresh.u.assign(3, 7);
  copyin(fresh);
  CHECK(read_on_device(fresh.u[0]) == 7);
  update_device(old);
  copyout(old);
  copyout(fresh);
  CHECK(fresh.u == Values(3, 7));
}

TEST(equal_zeros_beside_a_grown_vector_are_refused) {
  Field old{Values(3), {}}, other;
  copyin(old);
  copyin(other);
  set_on_device(old.u[0], 5);
  other.v = std::exchange(old.u, Values(9));
  CHECK_ERROR(update_device(other, links), UNSENT, "Field.v", "new data in its place");
  update_device(other);
  CHECK(read_on_device(other.v[0]) == 0);
  release(old);
  release(other);
}

TEST(a_moved_root_is_refused_and_create_follows_it) {
  Field old{{1, 2}, {}};
  copyin(old);
  set_on_device(old.u[0], 5);
  Field moved = std::move(old);
  CHECK_ERROR(copyout(moved), NOT_PRESENT, "was moved or copied", "create");
  create(moved);
  release(old);
  copyout(moved);
  CHECK(moved.u == Values{5, 2});
}

TEST(a_copyout_region_sends_input_and_scratch_moves_only_on_its_own) {
  Stage stage{{1}, {2}, {3}};
  auto results = region<Clause::copyout>(stage);
  CHECK(read_on_device(stage.in[0]) == 1);
  CHECK_ERROR(update_self(stage, only("work")), INVALID_ARGUMENT, "Stage.work is scratch");
  CHECK_ERROR(update_self(stage, only("in")), INVALID_ARGUMENT, "Stage.in is input-only");
  copyin(stage.work.data(), 1);
  CHECK(read_on_device(stage.work[0]) == 2);
  release(stage.work.data(), 1);
}
