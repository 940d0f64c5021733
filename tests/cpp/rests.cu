// A download never undoes the host's change to a container that rest_is_plain has taken for data.
#include <string>
#include <vector>

#include "check.hpp"

namespace {

struct Probe {
  double value = 0;
  std::vector<double> history;
  std::string label = "probe";
};
void deepmap_members(deepmap::Members& m, const Probe&) { m.rest_is_plain(); }

struct Station {
  std::vector<double> u{1, 2};
  std::size_t handle = 0;
  Probe probe;
  std::string log;
};
void deepmap_members(deepmap::Members& m, const Station& s) {
  m.member("u", s.u);
  m.member("handle", s.handle);
  m.member("probe", s.probe);
  m.skip("log", s.log);
}

void expect_refusal(std::size_t history, void (*change)(Probe&)) {
  Station station;
  station.probe.history.resize(history);
  deepmap::copyin(station);
  double* const u = deepmap::deviceptr(station.u[0]);
  parallel_for(1, KERNEL(int) { *u = 7; });
  change(station.probe);
  const Probe changed = station.probe;
  CHECK_ERROR(deepmap::copyout(station), UNNAMED_BYTES, "Station.probe holds a pointer at offset", "of Station");
  CHECK(station.u[0] == 1 && station.probe.history == changed.history && station.probe.label == changed.label);
  deepmap::update_self(station, deepmap::only("u"));
  CHECK(station.u[0] == 7);
  deepmap::release(station);
}

TEST(a_forgotten_container_that_has_changed_stops_the_download) {
  expect_refusal(1, [](Probe& probe) { probe.history.resize(1000); });
  expect_refusal(0, [](Probe& probe) { probe.history.resize(1); });
  expect_refusal(4, [](Probe& probe) { probe.history.pop_back(); });
  expect_refusal(5 << 20, [](Probe& probe) { probe.history = std::vector<double>(); });
  expect_refusal(0, [](Probe& probe) { probe.label.assign(100, 'x'); });
}

TEST(named_and_skipped_members_beside_a_plain_rest_may_change) {
  Station station;
  deepmap::copyin(station);
  station.handle = reinterpret_cast<std::size_t>(&station);
  station.log.assign(100, 'x');
  deepmap::copyout(station);
  CHECK(station.handle == 0 && station.log.size() == 100);
}

TEST(a_queued_download_looks_at_its_wait) {
  Probe probe;
  deepmap::Queue queue;
  deepmap::copyin(probe);
  deepmap::update_self(probe, queue);
  probe.history.resize(10);
  CHECK_ERROR(queue.wait(), UNNAMED_BYTES, "offset 8 of Probe");
  CHECK(probe.history.size() == 10);
  deepmap::release(probe);
}

TEST(an_upload_does_not_let_an_earlier_download_through) {
  Probe probe;
  deepmap::Queue queue;
  deepmap::copyin(probe);
  deepmap::update_self(probe, queue);
  probe.history.resize(10);
  CHECK_ERROR(deepmap::update_device(probe), UNNAMED_BYTES, "offset 8 of Probe");
  deepmap::update_device(probe);
  queue.wait();
  deepmap::copyout(probe);
  CHECK(probe.history.size() == 10);
}

TEST(a_created_object_brings_its_forgotten_container_back_intact) {
  Probe probe;
  probe.history = {1, 2, 3};
  deepmap::create(probe);
  double* const value = deepmap::deviceptr(probe.value);
  parallel_for(1, KERNEL(int) { *value = 7; });
  deepmap::copyout(probe);
  CHECK(probe.value == 7 && probe.history.size() == 3 && probe.label == "probe");
}

} // namespace
