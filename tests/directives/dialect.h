// One spelling for OpenACC and OpenMP, so that each test is built for both.
#ifndef DIALECT_H
#define DIALECT_H

#include <stdio.h>
#include <stdlib.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

#ifdef TEST_OPENMP
#include <deepmap_openmp.h>
#define USE_RUNTIME deepmap_use_openmp
#define LATE_LIBRARY "./liblate-openmp.so"
#define PROBE deepmap_probe_openmp
#define LOOP(...) PRAGMA(omp target teams distribute parallel for map(alloc: __VA_ARGS__))
// GCC 12 runs a `nowait` region at once, but defers a task in a team.
#define ASYNC_LOOP(...) PRAGMA(omp task) LOOP(__VA_ARGS__)
#define IN_A_TEAM PRAGMA(omp parallel num_threads(1))
#define COPYING_LOOP(...) PRAGMA(omp target teams distribute parallel for map(tofrom: __VA_ARGS__))
#define ENTER_DATA(...) PRAGMA(omp target enter data map(to: __VA_ARGS__))
#define EXIT_DATA(...) PRAGMA(omp target exit data map(delete: __VA_ARGS__))
#define DATA(...) PRAGMA(omp target data map(tofrom: __VA_ARGS__))
#define UPDATE_SELF(...) PRAGMA(omp target update from(__VA_ARGS__))
#define UPDATE_DEVICE(...) PRAGMA(omp target update to(__VA_ARGS__))
#define WITH_DEVICE_ADDRESS(p) PRAGMA(omp target data use_device_ptr(p))
#define IS_KNOWN(p) omp_target_is_present(p, omp_get_default_device())
#define ON_GPU() (!omp_is_initial_device())
#define RUNTIME_DEVICE() omp_get_default_device()
#define CHOOSE_DEVICE(number) omp_set_default_device(number)
#else
#include <deepmap_openacc.h>
#define USE_RUNTIME deepmap_use_openacc
#define LATE_LIBRARY "./liblate-openacc.so"
#define PROBE deepmap_probe_openacc
#define LOOP(...) PRAGMA(acc parallel loop present(__VA_ARGS__))
#define ASYNC_LOOP(...) PRAGMA(acc parallel loop present(__VA_ARGS__) async(3))
#define IN_A_TEAM
#define COPYING_LOOP(...) PRAGMA(acc parallel loop copy(__VA_ARGS__))
#define ENTER_DATA(...) PRAGMA(acc enter data copyin(__VA_ARGS__))
#define EXIT_DATA(...) PRAGMA(acc exit data delete(__VA_ARGS__))
#define DATA(...) PRAGMA(acc data copy(__VA_ARGS__))
#define UPDATE_SELF(...) PRAGMA(acc update self(__VA_ARGS__))
#define UPDATE_DEVICE(...) PRAGMA(acc update device(__VA_ARGS__))
#define WITH_DEVICE_ADDRESS(p) PRAGMA(acc host_data use_device(p))
#define IS_KNOWN(p) acc_is_present(p, 1)
#define ON_GPU() (!acc_on_device(acc_device_host))
#define RUNTIME_DEVICE() acc_get_device_num(acc_device_nvidia)
#define CHOOSE_DEVICE(number) acc_set_device_num(number, acc_device_nvidia)
#endif

#define CHECK(condition) \
    ((condition) ? (void)0 \
                 : (printf("%s:%d: failed: %s\nthe last error was: %s\n", __FILE__, __LINE__, #condition, \
                           deepmap_last_error()), \
                    exit(1)))

#endif
