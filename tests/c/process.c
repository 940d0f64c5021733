// Devices, threads, a fork, and calls while a thread or the process ends.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "series.h"

static int device_number(void) {
    deepmap_device device;
    OK(deepmap_get_device(&device));
    CHECK(*device.name);
    return device.number;
}

static void *number_in_thread(void *number) {
    *(int *)number = device_number();
    return NULL;
}

static int device_number_of_new_thread(void) {
    int number;
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, number_in_thread, &number) && !pthread_join(thread, NULL));
    return number;
}

static void each_thread_has_a_current_device(void) {
    int x = 0;
    deepmap_queue queue;
    deepmap_region region;
    deepmap_config config = {
        .kind = DEEPMAP_DEVICE_EMULATED, .number = 1, .threads = 1, .cache_limit = DEEPMAP_NO_CACHE};
    OK(deepmap_configure(&config));
    OK(deepmap_create_queue(&queue));
    OK(deepmap_begin_region(&region, DEEPMAP_COPYIN, &x, 1, &deepmap_int));

    OK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 2));
    CHECK(device_number() == 2 && device_number_of_new_thread() == 1 && !deepmap_is_present(&x, sizeof x));
    OK(deepmap_update_device_async(&x, sizeof x, queue));
    OK(deepmap_destroy_queue(queue));
    OK(deepmap_end_region(region));

    OK(deepmap_configure(&config));
    CHECK(device_number() == 1 && statistics().blocks == 0 && statistics().cached_bytes == 0);
    config.threads = 2;
    FAILS(deepmap_configure(&config), INVALID_ARGUMENT, "is in use with other settings");
    OK(deepmap_configure(NULL));
}

static void devices_copy_to_each_other(void) {
    enum { COUNT = (1 << 20) + 3 };
    double *u = calloc(COUNT, sizeof *u), *v = calloc(COUNT, sizeof *v);
    struct series s = {u, COUNT};
    for (int i = 0; i < COUNT; i++) u[i] = i;
    OK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 3));
    OK(deepmap_copyin_graph(&s, 1, &series_type));
    OK(deepmap_memcpy_d2d(u, u + 7, sizeof *u, 3, 3));
    OK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 4));
    OK(deepmap_create(v, COUNT * sizeof *v));
    OK(deepmap_memcpy_d2d(v, u, COUNT * sizeof *v, 4, 3));
    OK(deepmap_memcpy_d2d(NULL, NULL, 0, 8, 9));
    FAILS(deepmap_memcpy_d2d(v, u, 8, 3, 4), NOT_PRESENT, "memcpy_d2d(v)");
    FAILS(deepmap_memcpy_d2d(v + 1, u, COUNT * sizeof *v, 4, 3), OVERLAP, "create(v)");
    FAILS(deepmap_memcpy_d2d(v, &s, 8, 4, 3), INVALID_ARGUMENT, "is not all plain");
    FAILS(deepmap_memcpy_d2d(&s, v, 8, 3, 4), INVALID_ARGUMENT, "is not all plain");
    FAILS(deepmap_memcpy_d2d(v, u, 8, 4, 9), INVALID_ARGUMENT, "device 9 is not in use");
    OK(deepmap_copyout(v, COUNT * sizeof *v));
    CHECK(v[0] == 7 && u[0] == 0 && !memcmp(u + 1, v + 1, (COUNT - 1) * sizeof *u));
    OK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 3));
    OK(deepmap_delete_graph(&s, 1, &series_type));
    free(u), free(v);
}

static void round_trip(void) {
    double u = 1;
    struct series s = {&u, 1};
    deepmap_queue queue;
    OK(deepmap_create_queue(&queue));
    OK(deepmap_copyin_graph(&s, 1, &series_type));
    set_double_on_device(&u, 2);
    OK(deepmap_copyout_graph_async(&s, 1, &series_type, queue));
    OK(deepmap_destroy_queue(queue));
    CHECK(u == 2);
    FAILS(deepmap_update_self(&u, sizeof u), NOT_PRESENT, "update_self(u)");
}

static pthread_key_t key;
static pthread_barrier_t barrier;

static void at_thread_exit(void *trips) {
    round_trip();
    ++*(int *)trips;
}

static void *work(void *trips) {
    char own[32];
    CHECK(!*deepmap_last_error() && !pthread_setspecific(key, trips));
    pthread_barrier_wait(&barrier);
    for (; *(int *)trips < 10; ++*(int *)trips) round_trip();
    snprintf(own, sizeof own, "%p", trips);
    CHECK(deepmap_free(trips) != DEEPMAP_OK);
    pthread_barrier_wait(&barrier);
    CHECK(strstr(deepmap_last_error(), own));
    return NULL;
}

static void sixteen_threads_work_at_once(void) {
    pthread_t threads[16];
    int trips[16] = {0};
    CHECK(!pthread_key_create(&key, at_thread_exit) && !pthread_barrier_init(&barrier, NULL, 16));
    for (int i = 0; i < 16; i++) CHECK(!pthread_create(&threads[i], NULL, work, &trips[i]));
    for (int i = 0; i < 16; i++) CHECK(!pthread_join(threads[i], NULL) && trips[i] == 11);
}

// Other threads have called by now.
static void a_forked_child_is_refused(void) {
    int x = 0, status;
    deepmap_region region;
    OK(deepmap_begin_region(&region, DEEPMAP_COPY, &x, 1, &deepmap_int));
    const pid_t child = fork();
    if (child == 0) {
        FAILS(deepmap_update_self(&x, sizeof x), FORKED, "was forked");
        FAILS(deepmap_end_region(region), FORKED, "was forked");
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    OK(deepmap_end_region(region));
}

static void names_made_at_run_time_take_bounded_memory(void) {
    char name[600];
    deepmap_call call = {name, NULL, 0, DEEPMAP_QUIET, DEEPMAP_SYNC};
    for (int i = 0; i < 8000; i++) {
        snprintf(name, sizeof name, "%-590d", i);
        deepmap_call_pin(&call, NULL);
    }
    CHECK(!strcmp(deepmap_last_error(), "pin(): the root is null."));
}

// This is registered before the first call, so it runs after all that the first call registers. A GPU's driver may have
// shut down by then.
static void at_exit(void) {
    OK(deepmap_set_device(DEEPMAP_DEVICE_EMULATED, 2));
    RUN(round_trip);
    RUN(names_made_at_run_time_take_bounded_memory);
}

// The same on the default device, whose driver was loaded before this is registered.
static void at_exit_on_the_default_device(void) { RUN(round_trip); }

int main(void) {
    CHECK(!atexit(at_exit));
    RUN(sixteen_threads_work_at_once);
    RUN(a_forked_child_is_refused);
    RUN(devices_copy_to_each_other);
    RUN(each_thread_has_a_current_device);
    CHECK(!atexit(at_exit_on_the_default_device));
}
