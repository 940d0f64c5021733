// Regions, parts, queues, flat calls, and errors.
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include "check.hpp"

using deepmap::Clause;
using deepmap::elements;

namespace calls {

struct Cell {
  int mass, heat;
};
DEEPMAP_MEMBERS(Cell, mass, heat);

struct Model {
  int time = 0;
  std::vector<int> u = std::vector<int>(12), v = u;
  std::vector<Cell> cells{2};
};
DEEPMAP_MEMBERS(Model, time, u, v, cells);

void fill(Model* model, int value, const deepmap::Queue* queue = nullptr) {
  parallel_for(
      12,
      KERNEL(int i) {
        elements(model->u)[i] = elements(model->v)[i] = value;
        if (i < 2) elements(model->cells)[i] = {value, value};
        if (i == 0) model->time = value;
      },
      queue);
}

TEST(only_the_outermost_region_copies_back) {
  Model host;
  {
    const auto outer = deepmap::copy(host);
    {
      auto inner = deepmap::region<Clause::present>(host);
      const auto moved = std::move(inner);
      fill(moved.deviceptr(), 1);
    }
    deepmap::release_finalize(host);
    CHECK(host.time == 0 && deepmap::is_present(host));
  }
  CHECK(host.time == 1 && host.u[11] == 1 && !deepmap::is_present(host) && !deepmap::deviceptr(host));
  CHECK_ERROR((void)deepmap::region<Clause::present>(host), NOT_PRESENT, "present(Model)");
}

TEST(each_clause_copies_its_own_way) {
  Model host;
  fill(deepmap::region<Clause::copyin>(host).deviceptr(), 1);
  fill(deepmap::region<Clause::create>(host).deviceptr(), 2);
  auto abandoned = deepmap::copy(host);
  fill(abandoned.deviceptr(), 3);
  abandoned.abandon();
  CHECK(host.u[0] == 0);
  fill(deepmap::region<Clause::copyout>(host).deviceptr(), 4);
  CHECK(host.u[0] == 4);
}

TEST(a_region_copies_nothing_while_unwinding) {
  struct Cleanup {
    Model& model;
    ~Cleanup() { fill(deepmap::copy(model).deviceptr(), 2); }
  };
  Model host, cleaned;
  try {
    const Cleanup cleanup{cleaned};
    const auto region = deepmap::copy(host);
    fill(region.deviceptr(), 1);
    throw 0;
  } catch (int) {
  }
  CHECK(host.time == 0 && cleaned.time == 2);
}

std::string handled;

TEST(end_throws_and_a_destructor_calls_the_handler) {
  Model host;
  auto region = deepmap::copy(host);
  host.u.resize(100);
  CHECK_ERROR(region.end(), UNSENT, "Model.u");
  CHECK(!deepmap::is_present(host));

  deepmap::set_error_handler([](const deepmap::Error& error) { handled = error.path(); });
  {
    const auto second = deepmap::copy(host, deepmap::named("host"));
    host.v.resize(100);
  }
  deepmap::set_error_handler(nullptr);
  CHECK(handled == "host.v");
}

#if !defined(__CUDACC__) // CUDA does not survive a fork.
TEST(with_no_handler_a_destructor_prints_and_aborts) {
  int ends[2], status = 0;
  CHECK(pipe(ends) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    Model host;
    {
      const auto region = deepmap::copy(host);
      host.u.resize(100);
    }
    _exit(0);
  }
  close(ends[1]);
  CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  char printed[1000] = {};
  CHECK(read(ends[0], printed, sizeof(printed) - 1) > 0 && std::strstr(printed, "Model.u was reallocated"));
  close(ends[0]);
}

TEST(in_a_stranded_child_destructors_do_nothing) {
  std::thread([] { deepmap::wait(); }).join();
  Model host;
  int status = -1;
  pid_t child = 0;
  {
    const deepmap::Queue queue;
    const auto region = deepmap::copy(host);
    child = fork();
  }
  if (child == 0) _exit(0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}
#endif

struct Strip {
  int* cells;
  short width, halo;
};
void deepmap_members(deepmap::Members& m, const Strip& strip) {
  m.array("cells", strip.cells, strip.width);
  m.length("cells", strip.halo);
}

// After a few updates deepmap only compares fingerprints of the links.
TEST(a_graph_that_has_long_been_the_same_may_still_change) {
  int cells[8] = {};
  const Strip last{cells + 4, 2, 0};
  std::vector<Strip> strips{{cells, 2, 0}, {cells + 2, 2, 0}, last};
  const auto region = deepmap::copy(strips);
  for (const Strip& change : {Strip{cells + 6, 2, 0}, Strip{cells + 4, 1, 0}, Strip{cells + 4, 2, 1}}) {
    for (int repeat = 0; repeat < 4; ++repeat) deepmap::update_self(strips);
    strips[2] = change;
    CHECK_ERROR(deepmap::update_self(strips), UNSENT, "[2].cells");
    strips[2] = last;
  }
}

TEST(updates_take_parts) {
  Model host;
  const auto region = deepmap::region<Clause::copyin>(host);
  fill(region.deviceptr(), 1);
  deepmap::update_self(host, deepmap::only("time", "u[0..4:2]", "cells[1].heat") | deepmap::slice("u", 10, 2));
  CHECK(host.time == 1 && host.u == std::vector{1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1} && host.v[0] == 0);
  CHECK(host.cells[1].heat == 1 && host.cells[1].mass == 0 && host.cells[0].heat == 0);
  deepmap::update_self(host, deepmap::section("v", 1, {{2, 1}, {3, 4}}));
  CHECK(host.v == std::vector{0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0});
  fill(region.deviceptr(), 2);
  deepmap::update_self(host, deepmap::except("u", "cells"));
  CHECK(host.time == 2 && host.v[0] == 2 && host.u[0] == 1 && host.cells[0].mass == 0);
  CHECK_ERROR(deepmap::update_self(host, deepmap::only("w")), INVALID_ARGUMENT, "`w`", "time, u, v, cells");
  CHECK_ERROR(deepmap::update_device(host, deepmap::discard), INVALID_ARGUMENT, "links | discard");
}

TEST(updates_take_objects_and_ranges_inside_a_graph) {
  Model host;
  const auto region = deepmap::region<Clause::copyin>(host);
  Model* model = region.deviceptr();
  fill(model, 1);
  deepmap::update_self(host.u);
  deepmap::update_self(&host.v[2], 1);
  CHECK(host.u[11] == 1 && host.v[1] == 0 && host.v[2] == 1 && host.v[3] == 0 && host.time == 0);
  host.time = host.cells[1].mass = 5;
  std::swap(host.u, host.v);
  deepmap::update_device(host.cells[1]);
  deepmap::update_device(host, deepmap::links | deepmap::only("u", "v"));
  CHECK(on_device(KERNEL() { return model->time == 1 && elements(model->cells)[1].mass == 5; }));
  deepmap::update_self(host);
}

TEST(a_queued_download_arrives_at_the_wait) {
  Model host;
  const deepmap::Queue queue;
  Model* model = deepmap::copyin(host, queue);
  host.u[0] = -1; // The upload is done with the host.
  fill(model, 1, &queue);
  deepmap::update_self(host, deepmap::only("u"), deepmap::named("host").on(queue));
  CHECK(host.u[0] == -1);
  queue.wait();
  CHECK(host.u[0] == 1 && host.v[0] == 0 && queue.test());
  {
    const deepmap::Queue wrapped(queue.stream());
    deepmap::copyout(host, wrapped);
  }
  CHECK(host.v[0] == 1);
}

TEST(flat_calls_and_attach_mix_with_the_c_interface) {
  struct Undescribed {
    int* values;
  };
  int values[4] = {1, 2, 3, 4};
  Undescribed host{values};
  void* const bytes = &host;
  int* const* holder = static_cast<int**>(deepmap::copyin(bytes, sizeof(host)));
  const int* copy = deepmap::copyin(values);
  CHECK(deepmap_copyin(values, sizeof(values)) == DEEPMAP_OK);
  CHECK(deepmap::deviceptr(&values[2]) == copy + 2 && deepmap::hostptr(copy + 2) == &values[2]);
  deepmap::attach(host.values);
  CHECK(on_device(KERNEL() { return (*holder)[3]++; }) == 4);
  deepmap::detach(host.values);
  deepmap::release(bytes, sizeof(host));
  deepmap::copyout(values, 4);
  CHECK(values[3] == 4 && deepmap::is_present(values + 1, 3));
  deepmap::copyin(values);
  deepmap::copyout_finalize(values);
  CHECK(values[3] == 5 && !deepmap::is_present(values));
}

TEST(an_error_names_the_callers_line) {
  Model host;
  const deepmap::Queue queue;
  CHECK_ERROR(deepmap::update_self(host), NOT_PRESENT, "update_self(Model) at", "calls.cu:" + std::to_string(__LINE__));
  CHECK_ERROR(deepmap::update_device(host, queue), NOT_PRESENT, "calls.cu:" + std::to_string(__LINE__));
  CHECK_ERROR(deepmap::update_self(host, deepmap::named("m")), NOT_PRESENT, "(m) at", ":" + std::to_string(__LINE__));
}

struct Refusal {
  int code;
  std::shared_ptr<int> alive;
};

const auto refusals_alive = std::make_shared<int>();

struct Touchy {
  int code = 0;
  int row_code = 0;
  int** rows = nullptr;
};
void deepmap_members(deepmap::Members& m, const Touchy& t) {
  m.jagged("rows", t.rows, 1, [&](std::size_t) { return t.row_code ? throw Refusal{t.row_code, refusals_alive} : 0; });
  if (t.code) throw Refusal{t.code, refusals_alive};
  m.rest_is_plain();
}

int code_thrown_by_copyin(std::vector<Touchy>& host) try {
  deepmap::copyin(host);
  return 0;
} catch (const Refusal& refusal) {
  return refusal.code;
}

TEST(an_exception_in_a_description_reaches_its_own_caller) {
  int found[2] = {};
  const auto attempt = [&](int thread) {
    // Wide enough for the workers, several of which throw.
    std::vector<Touchy> host(100'000);
    for (std::size_t i = 50'000; i < host.size(); i += 1000) host[i].code = thread + 1;
    for (int i = 0; i < 3; ++i)
      found[thread] += code_thrown_by_copyin(host) == thread + 1 && !deepmap::is_present(host);
  };
  std::thread other(attempt, 1);
  attempt(0);
  other.join();
  CHECK(found[0] == 3 && found[1] == 3);

  int* row = nullptr;
  std::vector<Touchy> host{{0, 7, &row}};
  CHECK(code_thrown_by_copyin(host) == 7);
  CHECK(refusals_alive.use_count() == 1);
}

struct Meddler {
  int value;
};
void deepmap_members(deepmap::Members&, const Meddler& meddler) { deepmap::copyin(meddler.value); }

TEST(a_description_may_not_call_deepmap) {
  Meddler host{};
  CHECK_ERROR(deepmap::copyin(host), REENTERED, "may not call deepmap");
}

} // namespace calls
