// The set-up, and what follows when it fails. The argument names a case. Statuses are ignored, as C programs do, and no
// case may end with a wrong result.
#include <string.h>

#include "dialect.h"

// This one is compiled without directives.
deepmap_status probe_plain_file(void);
void add_in_plain_file(double *values, int count);

enum { N = 16 };

static void add(double *values, int count) {
    COPYING_LOOP(values[0:count])
    for (int i = 0; i < count; i++) values[i] += 1;
}

// Returns the status of the entry.
static deepmap_status compute(void (*loop)(double *, int)) {
    double values[N] = {0};
    const deepmap_status status = deepmap_copyin(values, sizeof values);
    loop(values, N);
    deepmap_copyout(values, sizeof values);
    for (int i = 0; i < N; i++) CHECK(values[i] == 1);
    return status;
}

static void works(void) {
    CHECK(USE_RUNTIME() == DEEPMAP_OK && PROBE() == DEEPMAP_OK && compute(add) == DEEPMAP_OK);
}

static void is_refused(void) { CHECK(USE_RUNTIME() != DEEPMAP_OK && compute(add) != DEEPMAP_OK); }

static void comes_late(void) {
    static int early;
    CHECK(deepmap_copyin(&early, sizeof early) == DEEPMAP_OK);
    is_refused();
}

static void plain_file_alone(void) {
    CHECK(probe_plain_file() == DEEPMAP_OK && compute(add_in_plain_file) == DEEPMAP_OK);
}

static void plain_file_second(void) {
    CHECK(USE_RUNTIME() == DEEPMAP_OK && probe_plain_file() != DEEPMAP_OK && compute(add_in_plain_file) != DEEPMAP_OK);
}

static void plain_file_first(void) {
    CHECK(probe_plain_file() == DEEPMAP_OK);
    is_refused();
}

// The rest need a second device, which the mock has.
static void loops_follow_deepmap(void) {
    CHECK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 1) == DEEPMAP_OK);
    works();
    CHECK(RUNTIME_DEVICE() == 1);
    CHECK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 0) == DEEPMAP_OK && compute(add) == DEEPMAP_OK);
    CHECK(RUNTIME_DEVICE() == 0);
}

static void loops_wander_off(void) {
    works();
    CHOOSE_DEVICE(1);
    CHECK(compute(add) != DEEPMAP_OK);
    CHOOSE_DEVICE(0);
    CHECK(compute(add) == DEEPMAP_OK);
}

#ifdef TEST_OPENMP
static void add_on_device_0(double *values, int count) {
    CHOOSE_DEVICE(1);
#pragma omp target map(tofrom: values[0:count]) device(0)
    for (int i = 0; i < count; i++) values[i] += 1;
    CHECK(RUNTIME_DEVICE() == 1);
    CHOOSE_DEVICE(0);
}

static void a_region_names_its_device(void) {
    CHECK(USE_RUNTIME() == DEEPMAP_OK && compute(add_on_device_0) == DEEPMAP_OK);
}
#endif

static void another_device_shares_host_memory_too(void) {
    plain_file_alone();
    CHECK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 1) == DEEPMAP_OK && compute(add_in_plain_file) == DEEPMAP_OK);
}

#define CASE(name) \
    if (argc == 2 && !strcmp(argv[1], #name)) return name(), 0

int main(int argc, char **argv) {
    CASE(works);
    CASE(is_refused);
    CASE(comes_late);
    CASE(plain_file_alone);
    CASE(plain_file_second);
    CASE(plain_file_first);
    CASE(loops_follow_deepmap);
    CASE(loops_wander_off);
    CASE(another_device_shares_host_memory_too);
#ifdef TEST_OPENMP
    CASE(a_region_names_its_device);
#endif
    return 2;
}
