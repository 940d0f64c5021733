// A download never undoes the host's change to a pointer in a plain rest, and integers are not taken for pointers.

#include <stdint.h>

#include "check.h"

struct tally { size_t total; double *forgotten; };
struct run { int step; struct tally tally; };

ON_DEVICE(size, size_t)

DESCRIBE(tally_type, struct tally) {
    (void)s;
    deepmap_show_rest_is_plain(m);
}

DESCRIBE(run_type, struct run) {
    DEEPMAP_DATA(m, s, step);
    DEEPMAP_OBJECT(m, s, tally, &tally_type);
}

static double anchor[2];

static void a_freed_pointer_does_not_come_back(void) {
    struct run run = {0, {0, NULL}};
    run.tally.forgotten = malloc(1 << 20);
    OK(deepmap_copyin_graph(&run, 1, &run_type));
    set_int_on_device(&run.step, 3);
    free(run.tally.forgotten);
    run.tally.forgotten = NULL;
    FAILS(deepmap_copyout_graph(&run, 1, &run_type), UNNAMED_BYTES, "at offset 16 of struct run");
    CHECK(run.step == 0 && !run.tally.forgotten);
    OK(deepmap_update_device(&run.tally, sizeof run.tally));
    OK(deepmap_copyout_graph(&run, 1, &run_type));
    CHECK(run.step == 3 && !run.tally.forgotten);
}

static void a_kernel_may_compute_what_looks_like_an_address(void) {
    struct tally tally = {0, NULL};
    OK(deepmap_copyin_graph(&tally, 1, &tally_type));
    for (int pass = 0; pass < 4; pass++) {
        const size_t result = (uintptr_t)&anchor[pass / 2];
        set_size_on_device(&tally.total, result);
        OK(deepmap_update_self_graph(&tally, 1, &tally_type));
        CHECK(tally.total == result && size_on_device(&tally.total) == result);
        tally.total = 0;
    }
    OK(deepmap_delete_graph(&tally, 1, &tally_type));
}

static void a_result_may_replace_what_looks_like_an_address(void) {
    struct tally tally = {0, NULL};
    OK(deepmap_copyin_graph(&tally, 1, &tally_type));
    tally.total = (uintptr_t)anchor;
    set_size_on_device(&tally.total, 5);
    OK(deepmap_copyout_graph(&tally, 1, &tally_type));
    CHECK(tally.total == 5);
}

int main(void) {
    RUN(a_freed_pointer_does_not_come_back);
    RUN(a_kernel_may_compute_what_looks_like_an_address);
    RUN(a_result_may_replace_what_looks_like_an_address);
    return 0;
}
