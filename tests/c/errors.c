// Bad arguments, bad descriptions, and how they are reported.

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "series.h"

#define REFUSED(call, words) FAILS(call, INVALID_ARGUMENT, words)

static void a_message_names_the_call(void) {
    double u[4] = {0};
    char expected[1024];
    OK(deepmap_copyin(u, 16));
    snprintf(expected, sizeof expected, "copyin(u + 1) at %s:%d: ", __FILE__, __LINE__ + 1);
    FAILS(deepmap_copyin(u + 1, 16), OVERLAP, expected);
    CHECK(strstr(deepmap_last_error(), "mapped by copyin(u) at "));
    OK(deepmap_delete(u, 16));
    FAILS(deepmap_update_self(u, 16), NOT_PRESENT, "is not on the device");
    FAILS(deepmap_call_enter(NULL, DEEPMAP_ROOT(u, 4, &deepmap_double), DEEPMAP_PRESENT, NULL), NOT_PRESENT,
          "present(double)");
    void *device = u;
    FAILS(deepmap_call_malloc(NULL, (ptrdiff_t)1 << 43, &device), OUT_OF_MEMORY, "out of memory");
    CHECK(!device);
}

static void strings_may_be_temporaries(void) {
    double u[4] = {0};
    char name[] = "first", file[] = "caf\xe9.c";
    const deepmap_call call = {name, file, 7, DEEPMAP_REPORT, DEEPMAP_SYNC};
    OK(deepmap_call_enter(&call, DEEPMAP_ROOT(u, 2, &deepmap_double), DEEPMAP_CREATE, NULL));
    name[0] = file[0] = 0;
    FAILS(deepmap_copyin(u + 1, 16), OVERLAP, "create(first) at caf\xef\xbf\xbd.c:7");
    OK(deepmap_delete(u, 16));
}

static void bad_roots_are_refused(void) {
    double u[4] = {0};
    deepmap_type unnamed = {NULL, 8, 8, NULL, NULL, 0, NULL}, odd = {"odd", 6, 3, NULL, NULL, 0, NULL};
    deepmap_type flagged = {"flagged", 8, 8, NULL, NULL, 64, NULL};
    REFUSED(deepmap_copyin(u, -8), "the length is -8");
    REFUSED(deepmap_copyin(u, SIZE_MAX), "negative or has overflowed");
    REFUSED(deepmap_copyin_graph(u, PTRDIFF_MAX, &deepmap_double), "cannot lie at");
    REFUSED(deepmap_copyin((void *)(UINTPTR_MAX - 3), 8), "cannot lie at");
    REFUSED(deepmap_copyin_graph((char *)u + 1, 1, &deepmap_double), "misaligned for double");
    REFUSED(deepmap_copyin_graph(u, 1, NULL), "not the address of a deepmap_type");
    REFUSED(deepmap_copyin_graph(u, 1, &unnamed), "has no name");
    REFUSED(deepmap_copyin_graph(u, 1, &odd), "an alignment of 3");
    REFUSED(deepmap_copyin_graph(u, 1, &flagged), "64 is not");
    REFUSED(deepmap_call_enter(NULL, NULL, DEEPMAP_COPYIN, NULL), "the root is null");
    REFUSED(deepmap_attach(NULL), "not the address of a pointer");
    REFUSED(deepmap_attach((char *)u + 1), "not the address of a pointer");
    REFUSED(deepmap_memcpy_to_device(NULL, u, 8), "cannot lie at");
    CHECK(!deepmap_malloc(-1) && !deepmap_is_present(u, -1));
}

static void bad_choices_and_outputs_are_refused(void) {
    double u[16] = {0};
    const deepmap_root root = {u, 4, &deepmap_double, DEEPMAP_NORMAL};
    void *const misaligned = (char *)u + 1;
    deepmap_region region;
    REFUSED(deepmap_call_enter(misaligned, &root, DEEPMAP_COPYIN, NULL), "the call descriptor is at");
    REFUSED(deepmap_call_enter(NULL, &root, DEEPMAP_COPYIN, misaligned), "misaligned");
    REFUSED(deepmap_call_enter(NULL, &root, DEEPMAP_COPYOUT, NULL), "2 is not DEEPMAP_COPYIN");
    REFUSED(deepmap_call_exit(NULL, &root, DEEPMAP_COPYIN, DEEPMAP_ONCE), "1 is not DEEPMAP_COPYOUT");
    REFUSED(deepmap_call_exit(NULL, &root, DEEPMAP_DELETE, 9), "9 is not DEEPMAP_ONCE");
    REFUSED(deepmap_begin_region(&region, DEEPMAP_DELETE, u, 4, &deepmap_double), "clause of a region");
    REFUSED(deepmap_begin_region(NULL, DEEPMAP_COPY, u, 4, &deepmap_double), "is null");
    REFUSED(deepmap_create_queue(NULL), "is null");
    REFUSED(deepmap_get_statistics(NULL), "is null");
    REFUSED(deepmap_launch(NULL, NULL, DEEPMAP_SYNC), "the kernel is null");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_WITHIN_DEVICE, &root, 1, NULL), "2 is not DEEPMAP_TO_DEVICE");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_TO_HOST, NULL, 1, NULL), "the list of roots is null");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_TO_HOST, &root, PTRDIFF_MAX, NULL), "cannot have");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_TO_HOST, &root, 1, DEEPMAP_DEPTH(9)), "depth");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_TO_HOST, &root, 1, DEEPMAP_PATH(NULL)), "the path of a part is null");
    REFUSED(deepmap_call_update(NULL, DEEPMAP_TO_HOST, &root, 1, DEEPMAP_PATH("[")), "is not of the form");
    REFUSED(deepmap_set_device(9, 0), "9 is not a DEEPMAP_DEVICE_");
    REFUSED(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, -2), "number is -2");
    FAILS(deepmap_set_device(DEEPMAP_DEVICE_CUDA, 999), NO_DEVICE, "set_device");
}

static void stale_handles_are_refused(void) {
    int x = 0;
    deepmap_queue old_queue, queue;
    deepmap_region old_region, region;
    OK(deepmap_create_queue(&old_queue));
    OK(deepmap_begin_region(&old_region, DEEPMAP_COPY, &x, 1, &deepmap_int));
    REFUSED(deepmap_wait(old_region), "is not a queue");
    REFUSED(deepmap_end_region(old_queue), "is not a region");
    OK(deepmap_destroy_queue(old_queue));
    OK(deepmap_end_region(old_region));

    OK(deepmap_create_queue(&queue));
    OK(deepmap_begin_region(&region, DEEPMAP_COPY, &x, 1, &deepmap_int));
    REFUSED(deepmap_copyin_async(&x, sizeof x, old_queue), "is not a queue");
    REFUSED(deepmap_destroy_queue(old_queue), "is not a queue");
    REFUSED(deepmap_end_region(old_region), "is not a region");
    CHECK(deepmap_async_test(old_queue) == -DEEPMAP_ERROR_INVALID_ARGUMENT);
    for (int number = -2; number < 8; number++) REFUSED(deepmap_destroy_queue(number), "is not a queue");
    OK(deepmap_destroy_queue(queue));
    OK(deepmap_end_region(region));
}

static enum { REFUSAL, OUTSIDE, WRONG_SIZE, NO_TYPE, LEAVE, ENTER, ENDLESS, NAMELESS_ROLE, NO_LINK, CALL } mistake;
static deepmap_status inner_status;

DESCRIBE(faulty_type, struct series) {
    DEEPMAP_ARRAY(m, s, values, n, &deepmap_double);
    if (mistake == REFUSAL) deepmap_show_failure(m, &s->values, "it is not ready");
    if (mistake == OUTSIDE) deepmap_show_view(m, "far", s + 1, NULL);
    if (mistake == WRONG_SIZE) DEEPMAP_ARRAY(m, s, values, n, &deepmap_float);
    if (mistake == NO_TYPE) DEEPMAP_ARRAY(m, s, values, n, NULL);
    if (mistake == LEAVE) deepmap_show_leave(m);
    if (mistake == ENTER) deepmap_show_enter(m, "open", DEEPMAP_NORMAL, s, 1);
    if (mistake == ENDLESS) deepmap_show_object(m, NULL, DEEPMAP_NORMAL, s, &faulty_type);
    if (mistake == NAMELESS_ROLE) deepmap_show_data(m, NULL, DEEPMAP_INPUT, s, 1);
    if (mistake == NO_LINK) deepmap_show_link(m, "none", DEEPMAP_NORMAL, NULL);
    if (mistake == CALL) inner_status = deepmap_copyin(s, 1);
}

static void a_bad_description_maps_nothing(void) {
    const char *const words[] = {"s.values cannot be mapped: it is not ready.", "at offset 16, outside its 16 bytes",
        "s.values cannot be mapped: its description gives it a type of another size",
        "not the address of a deepmap_type",
        "has not entered", "does not leave", "more than 64 deep", "no name", "its link is null"};
    double u[2] = {0};
    struct series s = {u, 1};
    for (mistake = REFUSAL; mistake < CALL; mistake++) {
        FAILS(deepmap_copyin_graph(&s, 1, &faulty_type), DESCRIPTION, words[mistake]);
        CHECK(statistics().blocks == 0);
    }
    OK(deepmap_copyin_graph(&s, 1, &faulty_type));
    CHECK(inner_status == DEEPMAP_ERROR_REENTERED);
    OK(deepmap_delete_graph(&s, 1, &faulty_type));

    struct series pair[2] = {{NULL, -1}, {u, -1}};
    FAILS(deepmap_copyin_graph(pair, 2, &series_type), DESCRIPTION, "its length is -1");
    CHECK(!strcmp(deepmap_last_error_path(), "pair[1].values"));
    pair[1] = (struct series){(double *)((char *)u + 1), 1};
    FAILS(deepmap_copyin_graph(pair, 2, &series_type), DESCRIPTION, "misaligned for double");
    pair[1] = (struct series){u, 2000000000};
    FAILS(deepmap_copyin_graph(pair, 2, &series_type), UNREADABLE, "pair[1].values leads to 16,000,000,000 bytes");
}

static void count_and_fail_again(deepmap_status status, const char *message, void *count) {
    CHECK(status == DEEPMAP_ERROR_INVALID_ARGUMENT && !strcmp(message, deepmap_last_error()));
    ++*(int *)count;
    const deepmap_call quiet = {NULL, NULL, 0, DEEPMAP_QUIET, DEEPMAP_SYNC};
    REFUSED(deepmap_call_pin(&quiet, NULL), "pin()");
}

static void a_handler_sees_all_but_quiet_calls(void) {
    int count = 0;
    deepmap_set_error_handler(count_and_fail_again, &count);
    REFUSED(deepmap_copyin(&count, -1), "copyin(count)");
    CHECK(count == 1);
    const deepmap_call quiet = {"b", "x.c", 2, DEEPMAP_QUIET, 0};
    REFUSED(deepmap_call_pin(&quiet, NULL), "pin(b)");
    CHECK(count == 1);
}

// What a child prints before `fail` aborts it. The parent must not have used a GPU yet.
static const char *last_words(void (*fail)(void)) {
    static char printed[2048];
    int ends[2], status;
    CHECK(!pipe(ends) && !fflush(stdout));
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        deepmap_set_error_handler(NULL, NULL);
        fail();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    memset(printed, 0, sizeof printed);
    CHECK(read(ends[0], printed, sizeof printed - 1) > 0);
    return printed;
}

static void fail_loudly_and_quietly(void) {
    const deepmap_call loud = {"a", "x.c", 1, DEEPMAP_REPORT, 0}, quiet = {"b", "x.c", 2, DEEPMAP_QUIET, 0};
    deepmap_call_unpin(&quiet, NULL);
    deepmap_call_pin(&loud, NULL);
    abort();
}

static void with_no_handler_errors_are_printed(void) {
    CHECK(!strcmp(last_words(fail_loudly_and_quietly), "deepmap: pin(a) at x.c:1: the root is null.\n"));
}

DESCRIBE(looping_type, struct series) {
    for (;;) deepmap_show_data(m, NULL, DEEPMAP_NORMAL, s, 1);
}

static void enter_a_looping_description(void) {
    const struct series s = {NULL, 0};
    deepmap_copyin_graph(&s, 1, &looping_type);
}

static void a_description_that_never_returns_ends_the_program(void) {
    CHECK(strstr(last_words(enter_a_looping_description), "never ends"));
}

int main(int count, char **arguments) {
    if (count > 1 && !strcmp(arguments[1], "looping")) {
        RUN(a_description_that_never_returns_ends_the_program);
        return 0;
    }
    CHECK(!*deepmap_last_error());
    RUN(with_no_handler_errors_are_printed);
    RUN(a_message_names_the_call);
    RUN(strings_may_be_temporaries);
    RUN(bad_roots_are_refused);
    RUN(bad_choices_and_outputs_are_refused);
    RUN(stale_handles_are_refused);
    RUN(a_bad_description_maps_nothing);
    RUN(a_handler_sees_all_but_quiet_calls);
}
