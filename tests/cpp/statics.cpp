// Calls from the destructors of static and thread-local objects, which run after main has returned.
#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "check.hpp"

namespace {

struct Field {
  std::vector<std::vector<double>> rows{{1, 2}, {3}};
  std::unique_ptr<double> weight = std::make_unique<double>(4);
};
DEEPMAP_MEMBERS(Field, rows, weight);

/// No call names this class before the destructors run.
struct Latecomer {
  std::vector<Field> fields{2};
};
DEEPMAP_MEMBERS(Latecomer, fields);

struct Refusal {};
struct Touchy {
  int value = 0;
};
void deepmap_members(deepmap::Members& m, const Touchy& touchy) {
  m.member("value", touchy.value);
  if (touchy.value) throw Refusal();
}

bool passes_on_what_a_description_throws() try {
  Touchy touchy{1};
  deepmap::copyin(touchy);
  return false;
} catch (const Refusal&) {
  return true;
}

int destructors = 0;

void round_trip() {
  Latecomer late;
  deepmap::copyin(late);
  late.fields[1].rows[1].resize(9, 5);
  CHECK_ERROR(deepmap::update_self(late), UNSENT, ".fields[1].rows[1]");
  deepmap::update_device(late);
  late.fields[1].rows[1][8] = -1;
  deepmap::copyout(late);
  CHECK(late.fields[1].rows[1][8] == 5);
  CHECK(passes_on_what_a_description_throws());
}

/// It is built before the first call, so it is destroyed after all that the first call builds.
struct First {
  ~First() {
    round_trip();
    CHECK(destructors == 3 && deepmap::statistics().blocks == 0);
    std::puts("all destructors have run");
  }
} first;

/// Keeps its data on the device for as long as it lives.
struct Resident {
  Field field;
  Resident() { deepmap::copyin(field); }
  ~Resident() {
    *field.weight = -1;
    deepmap::copyout(field);
    CHECK(*field.weight == 4);
    round_trip();
    ++destructors;
  }
};

/// Checks that the region below has brought its data back.
struct Enclosed {
  Field field;
  ~Enclosed() {
    CHECK(field.rows[0][1] == 2);
    ++destructors;
  }
} enclosed;

std::optional<decltype(deepmap::copy(enclosed.field))> region;

} // namespace

int main() {
  // A GPU's driver may have shut down before `first` is destroyed.
  deepmap::set_device(deepmap::DeviceKind::emulated, 2);
  static Resident resident;
  thread_local Resident own;
  region.emplace(deepmap::copy(enclosed.field));
  enclosed.field.rows[0][1] = -1;
}
