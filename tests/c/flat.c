// The calls that are shaped like OpenACC's.

#include "check.h"

static void data_goes_both_ways(void) {
    double u[4] = {1, 2, 3, 4};
    OK(deepmap_copyin(u, sizeof u));
    CHECK(deepmap_deviceptr(u) != u && double_on_device(&u[3]) == 4);
    CHECK(deepmap_hostptr(deepmap_deviceptr(&u[2])) == &u[2]);
    u[0] = 10, u[1] = 20;
    OK(deepmap_update_device(u, sizeof u[0]));
    CHECK(double_on_device(&u[0]) == 10 && double_on_device(&u[1]) == 2);
    set_double_on_device(&u[2], 30);
    OK(deepmap_update_self(&u[2], sizeof u[2]));
    CHECK(u[1] == 20 && u[2] == 30);
    OK(deepmap_copyout(u, sizeof u));
    CHECK(u[1] == 2 && !deepmap_is_present(u, sizeof u) && !deepmap_deviceptr(u) && !deepmap_hostptr(u));
}

static void an_object_is_located_whole_or_not_at_all(void) {
    int x[4] = {0};
    void *device;
    OK(deepmap_copyin(&x[1], 2 * sizeof(int)));
    OK(deepmap_call_locate(NULL, &x[2], sizeof(int), &device));
    CHECK(device && device == deepmap_deviceptr(&x[2]));
    OK(deepmap_call_locate(NULL, &x[3], sizeof(int), &device));
    CHECK(!device);
    FAILS(deepmap_call_locate(NULL, &x[0], 2 * sizeof(int), &device), OVERLAP, "copyin(x[1])");
    FAILS(deepmap_call_locate(NULL, &x[2], 2 * sizeof(int), &device), OVERLAP, "copyin(x[1])");
    OK(deepmap_delete(&x[1], 2 * sizeof(int)));
}

static void entries_are_counted(void) {
    int x = 1;
    deepmap_counts counts;
    for (int i = 0; i < 3; i++) OK(deepmap_create(&x, sizeof x));
    set_int_on_device(&x, 2);
    OK(deepmap_copyout(&x, sizeof x));
    OK(deepmap_get_counts(&x, sizeof x, &counts));
    CHECK(x == 1 && counts.present && counts.dynamic == 2 && counts.structured == 0);
    OK(deepmap_copyout_finalize(&x, sizeof x));
    CHECK(x == 2);

    for (int i = 0; i < 3; i++) OK(deepmap_copyin(&x, sizeof x));
    set_int_on_device(&x, 3);
    OK(deepmap_delete(&x, sizeof x));
    CHECK(deepmap_is_present(&x, sizeof x));
    OK(deepmap_delete_finalize(&x, sizeof x));
    CHECK(x == 2);
}

static void null_and_empty_data_succeed(void) {
    int x = 0;
    OK(deepmap_copyin(NULL, 8));
    OK(deepmap_copyin(&x, 0));
    OK(deepmap_copyout(&x, sizeof x));
    OK(deepmap_update_self(NULL, 0));
    OK(deepmap_free(NULL));
    CHECK(!deepmap_malloc(0) && !deepmap_deviceptr(NULL));
}

static void regions_follow_their_clause(void) {
    const struct { int clause, goes_up, comes_back; } cases[] = {
        {DEEPMAP_COPY, 1, 1}, {DEEPMAP_COPYIN, 1, 0}, {DEEPMAP_COPYOUT, 0, 1}, {DEEPMAP_CREATE, 0, 0}};
    for (int i = 0; i < 4; i++) {
        int x = 1;
        deepmap_region outer, inner;
        deepmap_counts counts;
        const size_t before = statistics().bytes_up;
        OK(deepmap_begin_region(&outer, cases[i].clause, &x, 1, &deepmap_int));
        CHECK((statistics().bytes_up > before) == cases[i].goes_up);
        OK(deepmap_begin_region(&inner, DEEPMAP_PRESENT, &x, 1, &deepmap_int));
        OK(deepmap_delete_finalize(&x, sizeof x));
        OK(deepmap_get_counts(&x, sizeof x, &counts));
        CHECK(counts.structured == 2);
        set_int_on_device(&x, 2);
        OK(deepmap_end_region(inner));
        OK(deepmap_end_region(outer));
        CHECK(x == 1 + cases[i].comes_back);
    }
}

static void an_abandoned_region_copies_nothing(void) {
    int x = 1;
    deepmap_region region;
    void *device;
    OK(deepmap_call_begin_region(NULL, DEEPMAP_ROOT(&x, 1, &deepmap_int), DEEPMAP_COPY, &region, &device));
    CHECK(device == deepmap_deviceptr(&x));
    set_int_on_device(&x, 2);
    OK(deepmap_call_end_region(NULL, region, DEEPMAP_ABANDON));
    CHECK(x == 1);
}

static void an_input_root_never_comes_back(void) {
    static const int table[2] = {1, 2};
    const deepmap_root root = {table, 2, &deepmap_int, DEEPMAP_INPUT};
    void *device;
    OK(deepmap_call_enter(NULL, &root, DEEPMAP_COPYIN, &device));
    CHECK(device == deepmap_deviceptr(table) && int_on_device(&table[1]) == 2);
    OK(deepmap_call_exit(NULL, &root, DEEPMAP_COPYOUT, DEEPMAP_ONCE));  // A write would fault.
}

static void pointers_are_attached(void) {
    double u[2] = {0, 0}, *p = u;
    OK(deepmap_copyin(&p, sizeof p));
    OK(deepmap_copyin(u, sizeof u));
    for (int i = 0; i < 3; i++) OK(deepmap_attach((void **)&p));
    OK(deepmap_detach((void **)&p));
    CHECK(leads_to(&p, u));
    OK(deepmap_detach_finalize((void **)&p));
    CHECK(pointer_on_device(&p) == u);
    OK(deepmap_delete(u, sizeof u));
    OK(deepmap_delete(&p, sizeof p));
}

static void the_programs_own_memory_is_mapped(void) {
    int x[2] = {1, 2};
    void *first = deepmap_malloc(sizeof x), *second = deepmap_malloc(sizeof x);
    OK(deepmap_memcpy_to_device(first, x, sizeof x));
    OK(deepmap_memcpy_device(second, first, sizeof x));
    OK(deepmap_map_data(x, second, sizeof x));
    CHECK(deepmap_deviceptr(x) == second && int_on_device(&x[1]) == 2);
    OK(deepmap_unmap_data(x));
    OK(deepmap_free(first));
    OK(deepmap_free(second));
    FAILS(deepmap_free(second), INVALID_ARGUMENT, "freed already");
    CHECK(statistics().cached_bytes > 0);
    OK(deepmap_trim());
    CHECK(statistics().cached_bytes == 0 && statistics().live_bytes == 0 && statistics().peak_live_bytes > 0);
}

static void pinned_memory_is_copied(void) {
    const size_t count = 1 << 18, bytes = count * sizeof(int);
    int *x = calloc(count, sizeof(int));
    x[count - 1] = 7;
    OK(deepmap_pin(x, bytes));
    OK(deepmap_copyin(x, bytes));
    CHECK(int_on_device(&x[count - 1]) == 7);
    OK(deepmap_delete(x, bytes));
    OK(deepmap_unpin(x, bytes));
    FAILS(deepmap_unpin(x, bytes), INVALID_ARGUMENT, "was not pinned");
    free(x);
}

static void macros_evaluate_arguments_once(void) {
    int x[2] = {0, 0}, *p = x;
    size_t bytes = sizeof x;
    OK(deepmap_copyin(p++, bytes++));
    CHECK(deepmap_deviceptr(p--));
    OK(deepmap_delete(p++, --bytes));
    CHECK(p == x + 1 && bytes == sizeof x);
}

int main(void) {
    RUN(data_goes_both_ways);
    RUN(an_object_is_located_whole_or_not_at_all);
    RUN(entries_are_counted);
    RUN(null_and_empty_data_succeed);
    RUN(regions_follow_their_clause);
    RUN(an_abandoned_region_copies_nothing);
    RUN(an_input_root_never_comes_back);
    RUN(pointers_are_attached);
    RUN(the_programs_own_memory_is_mapped);
    RUN(pinned_memory_is_copied);
    RUN(macros_evaluate_arguments_once);
}
