// What loops see of mapped data. It runs on a GPU, on the mock device and on the host. With --runtime-first, a region
// runs before deepmap starts, so GCC works in a context of its own.
#include <deepmap.hpp>

#include <algorithm>
#include <cstring>
#include <thread>
#include <vector>

#include "grid.hpp"

namespace {

void results_stay_on_the_device_until_they_are_asked_for() {
  Grid grid;
  deepmap::copyin(grid);
  add_through_the_root(grid);
  CHECK(all_equal(grid.u, n, is_separate ? 0 : 1));
  deepmap::copyout(grid);
  CHECK(all_equal(grid.u, n, 1));
  CHECK_UNKNOWN(&grid);
  CHECK_UNKNOWN(grid.u);
}

void every_kind_of_clause_finds_the_one_copy() {
  Grid grid;
  deepmap::copyin(grid);
  double* const u = grid.u;
  add_to_an_array(u, n);
  COPYING_LOOP(u[0:n])
  for (int i = 0; i < n; ++i) u[i] += 1;
  grid.add_in_a_member_function();
  add_through_a_member_clause(grid);
  add_through_the_root(grid);
  deepmap::copyout(grid);
  CHECK(all_equal(u, n, 5));
}

void an_update_directive_moves_a_plain_array() {
  Grid grid;
  deepmap::copyin(grid);
  add_through_the_root(grid);
  double* const u = grid.u;
  UPDATE_SELF(u[0:n])
  deepmap::release(grid);
  CHECK(all_equal(u, n, 1));
}

void standard_vectors_work_in_place() {
  std::vector<std::vector<double>> rows{{}, {1}, std::vector<double>(7, 1)};
  deepmap::copyin(rows);
  LOOP(rows)
  for (int i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < rows[i].size(); ++j) rows[i][j] += i;
  }
  add_to_an_array(rows[2].data(), 7);
  deepmap::copyout(rows);
  CHECK(rows[1][0] == 2 && all_equal(rows[2].data(), 7, 4));
}

void registration_follows_swaps() {
  Grid grid;
  deepmap::copyin(grid);
  for (int step = 0; step < 5; ++step) {
    add_through_a_member_clause(grid);
    add_through_the_root(grid);
    std::swap(grid.u, grid.v);
    deepmap::update_device(grid, deepmap::links);
  }
  deepmap::copyout(grid);
  CHECK(all_equal(grid.u, n, 4) && all_equal(grid.v, n, 6));
}

void registration_follows_reallocation() {
  Grid grid;
  double *const first = grid.u, *const second = std::exchange(grid.v, nullptr);
  grid.u = nullptr;
  deepmap::copyin(grid);
  // From nothing, then shrunk in place, grown in place, and moved.
  for (const auto& [array, count] : {std::pair{first, n}, {first, 10}, {first, 20}, {second, n}}) {
    grid.u = array;
    grid.count = count;
    std::fill_n(array, count, 3);
    deepmap::update_device(grid);
    add_through_a_member_clause(grid);
    add_through_the_root(grid);
    add_to_an_array(array, count);
    deepmap::update_self(grid);
    CHECK(all_equal(array, count, 6));
    if (count < n) CHECK_UNKNOWN(array + count);
  }
  CHECK_UNKNOWN(first);
  deepmap::release(grid);
  grid.v = first;
}

void a_shared_array_stays_until_its_last_root_leaves() {
  Grid first, second;
  double* const own = std::exchange(second.u, first.u);
  deepmap::copyin(first);
  deepmap::copyin(second);
  deepmap::copyout(first);
  add_through_a_member_clause(second);
  add_through_the_root(second);
  deepmap::copyout(second);
  CHECK(all_equal(first.u, n, 2));
  CHECK_UNKNOWN(first.u);
  second.u = own;
}

void a_view_survives_a_clause_once_its_target_is_mapped() {
  Grid grid, *const g = &grid;
  double target[n] = {};
  grid.view = target + 4;
  deepmap::copyin(grid);
  deepmap::copyin(target);
  LOOP(g[0:1], g->view[0:8])
  for (int i = 0; i < 8; ++i) g->view[i] += 1;
  LOOP(grid)
  for (int i = 0; i < 8; ++i) grid.view[i] += 1;
  deepmap::copyout(grid);
  deepmap::copyout(target);
  CHECK(all_equal(target + 4, 8, 2));
}

void an_attached_pointer_survives_a_clause() {
  Grid grid;
  deepmap_copyin(&grid, sizeof grid);
  deepmap::copyin(grid.u, n);
  deepmap::attach(grid.u);
  add_through_a_member_clause(grid);
  add_through_the_root(grid);
  deepmap::copyout(grid.u, n);
  deepmap_delete(&grid, sizeof grid);
  CHECK(all_equal(grid.u, n, 2));
}

void calls_come_after_asynchronous_loops() {
  Grid grid;
  deepmap::Queue queue;
  deepmap::copyin(grid, queue);
  queue.wait();
  double* const u = grid.u;
  IN_A_TEAM
  for (int round = 1; round <= 2; ++round) {
    ASYNC_LOOP(u[0:n])
    for (int i = 0; i < n; ++i) {
      for (volatile int delay = 0; delay < 50000; delay = delay + 1) {}
      u[i] += 1;
    }
    if (round == 1) deepmap::update_self(grid);
    else deepmap::copyout(grid, queue), queue.wait();
    CHECK(all_equal(u, n, round));
  }
  CHECK_UNKNOWN(u);
}

void other_threads_may_map_and_unmap() {
  Grid grid;
  std::thread([&] { deepmap::copyin(grid); }).join();
  add_through_the_root(grid);
  std::thread([&] { deepmap::copyout(grid); }).join();
  CHECK(all_equal(grid.u, n, 1));
}

template <class Call> void check_refused(Call call) {
  const std::size_t blocks = deepmap::statistics().blocks;
  try {
    call();
    CHECK(!is_separate);
  } catch (const deepmap::Error& error) {
    CHECK(std::strstr(error.what(), ".v cannot be mapped") && std::strstr(error.what(), "device copy of its own"));
    CHECK(deepmap::statistics().blocks == blocks);
  }
}

void data_that_the_runtime_has_mapped_is_refused() {
  Grid grid;
  double* const v = grid.v;
  ENTER_DATA(v[0:n])
  check_refused([&] { deepmap::copy(grid).end(); });
  CHECK_UNKNOWN(grid.u);

  grid.v = nullptr;
  deepmap::copyin(grid);
  grid.v = v;
  check_refused([&] { deepmap::update_device(grid); });
  EXIT_DATA(v[0:n])
  deepmap::update_device(grid);
  add_to_an_array(v, n);
  deepmap::copyout(grid);
  CHECK(all_equal(v, n, 1));
}

void the_programs_own_device_memory_is_registered() {
  double values[n] = {};
  void* const memory = deepmap_malloc(sizeof values);
  CHECK(deepmap_map_data(values, memory, sizeof values) == DEEPMAP_OK);
  deepmap::update_device(values);
  add_to_an_array(values, n);
  deepmap::update_self(values);
  CHECK(deepmap_unmap_data(values) == DEEPMAP_OK && deepmap_free(memory) == DEEPMAP_OK);
  CHECK(all_equal(values, n, 1));
  CHECK_UNKNOWN(values);
}

// Managed memory is tested on a GPU elsewhere.
void arrays_in_managed_memory_are_present_in_place() {
  if (deepmap::current_device().kind != deepmap::DeviceKind::emulated) return;
  Grid grid;
  std::vector<double, deepmap::ManagedAllocator<double>> managed(n);
  double* const own = std::exchange(grid.u, managed.data());
  deepmap::copyin(grid);
  add_through_a_member_clause(grid);
  add_through_the_root(grid);
  add_to_an_array(grid.u, n);
  CHECK(all_equal(managed.data(), n, 3));
  deepmap::copyout(grid);
  grid.u = own;
}

// Its destructor runs after the runtime has shut its devices down.
struct Resident {
  ~Resident() { deepmap::release(grid); }
  Grid grid;
} resident;

bool loops_run_on_the_gpu() {
  int on_gpu[1] = {0};
  COPYING_LOOP(on_gpu)
  for (int i = 0; i < 1; ++i) on_gpu[i] = ON_GPU();
  return on_gpu[0];
}

} // namespace

int main(int argc, char** argv) {
  if (argc > 1 && !std::strcmp(argv[1], "--runtime-first")) loops_run_on_the_gpu();
  CHECK(USE_RUNTIME() == DEEPMAP_OK);
  is_separate = !IS_KNOWN(&argc);

  RUN(results_stay_on_the_device_until_they_are_asked_for);
  RUN(every_kind_of_clause_finds_the_one_copy);
  RUN(standard_vectors_work_in_place);
  RUN(registration_follows_swaps);
  RUN(registration_follows_reallocation);
  RUN(a_shared_array_stays_until_its_last_root_leaves);
  RUN(a_view_survives_a_clause_once_its_target_is_mapped);
  RUN(an_attached_pointer_survives_a_clause);
  RUN(calls_come_after_asynchronous_loops);
  RUN(data_that_the_runtime_has_mapped_is_refused);
  RUN(the_programs_own_device_memory_is_registered);
  RUN(arrays_in_managed_memory_are_present_in_place);
  RUN(other_threads_may_map_and_unmap);
  RUN(an_update_directive_moves_a_plain_array);

  const deepmap::Statistics statistics = deepmap::statistics();
  CHECK(is_separate || statistics.bytes_up + statistics.bytes_down + statistics.prefetches == 0);
  deepmap::copyin(resident.grid);
  std::printf("all hold; the loop ran on the %s\n", loops_run_on_the_gpu() ? "GPU" : "CPU");
}
