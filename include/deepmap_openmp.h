// deepmap beside OpenMP offload, for C and C++: mapped data is present to the program's own target regions.
//
//     deepmap_use_openmp();                  // once, before any mapping
//     deepmap::copyin(matrix);
//     #pragma omp target teams distribute parallel for map(alloc: matrix)
//
// It is compiled with the program, so libdeepmap links no OpenMP runtime. It also compiles without OpenMP.
#ifndef DEEPMAP_OPENMP_H
#define DEEPMAP_OPENMP_H

#include "deepmap.h"

// Puts OpenMP and deepmap on one device, or if target regions run on the CPU, makes deepmap share host memory.
#define deepmap_use_openmp() deepmap_detail_use_openmp(DEEPMAP_HERE("OpenMP", DEEPMAP_SYNC))

// Fails unless this source file's regions run where those of the set-up do. With no set-up yet, it is the set-up.
#define deepmap_probe_openmp() deepmap_use_openmp()

#ifdef _OPENMP

#include <omp.h>

#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER)
#define DEEPMAP_DETAIL_OMP_IS_GCC
#include <openacc.h>
#endif

static inline int deepmap_detail_omp_device_count(void) { return omp_get_num_devices(); }

static inline int deepmap_detail_omp_device(void) {
    const int device = omp_get_default_device();
    return device < omp_get_num_devices() ? device : -1;
}

// Any question about a device starts it.
static inline void deepmap_detail_omp_start(int device) {
    omp_set_default_device(device);
    (void)omp_target_is_present(&device, device);
}

// A write to data that is only mapped to the device reaches the host only if the region uses the host's memory.
static inline int deepmap_detail_omp_probe(void) {
    int written[1] = {0}, on_cpu[1] = {1};
#pragma omp target map(to: written) map(tofrom: on_cpu)
    {
        written[0] = 1;
        on_cpu[0] = omp_is_initial_device();
    }
    if (!on_cpu[0]) return DEEPMAP_LOOPS_ON_GPU;
    return written[0] ? DEEPMAP_LOOPS_ON_HOST : DEEPMAP_LOOPS_ON_EMULATOR;
}

// A region with `nowait` is a child of the task that met it.
static inline void deepmap_detail_omp_wait(void) {
#pragma omp taskwait
}

static inline int deepmap_detail_omp_is_present(void *host) {
    return omp_target_is_present(host, omp_get_default_device());
}

static inline int deepmap_detail_omp_map(void *host, void *device, size_t bytes) {
    return omp_target_associate_ptr(host, device, bytes, 0, omp_get_default_device());
}

static inline void deepmap_detail_omp_unmap(void *host) {
    (void)omp_target_disassociate_ptr(host, omp_get_default_device());
}

// Only GCC writes the host's pointer to the device when a region detaches it, so only GCC needs attachments held.
#ifdef DEEPMAP_DETAIL_OMP_IS_GCC

// OpenMP has no routine for this. Mapping a member's target attaches the member, and copies nothing.
static inline void deepmap_detail_omp_attach(void *location) {
    struct deepmap_detail_holder {
        char *target;
    } *holder = DEEPMAP_CAST(struct deepmap_detail_holder *, location);
    (void)holder;
#pragma omp target enter data map(alloc: holder->target[0:1])
}

// GCC's omp_target_disassociate_ptr loses the attachment counters. OpenACC's routine, on the same table, frees them.
static inline void deepmap_detail_omp_unmap_holder(void *host) {
    const int device = omp_get_default_device();
    if (deepmap_detail_omp_is_present(host) && device < acc_get_num_devices(acc_device_nvidia)) {
        acc_set_device_num(device, acc_device_nvidia);
        if (acc_is_present(host, 1)) acc_unmap_data(host);
    }
    deepmap_detail_omp_unmap(host);
}

#endif

#endif

static inline deepmap_status deepmap_detail_use_openmp(const deepmap_call *call) {
    static deepmap_runtime no_routines;
    deepmap_runtime runtime = no_routines;
    runtime.name = "OpenMP";
#ifdef _OPENMP
    runtime.device_count = deepmap_detail_omp_device_count;
    runtime.device = deepmap_detail_omp_device;
    runtime.start = deepmap_detail_omp_start;
    runtime.probe = deepmap_detail_omp_probe;
    runtime.wait = deepmap_detail_omp_wait;
    runtime.is_present = deepmap_detail_omp_is_present;
    runtime.map = deepmap_detail_omp_map;
    runtime.unmap = deepmap_detail_omp_unmap;
#endif
#ifdef DEEPMAP_DETAIL_OMP_IS_GCC
    runtime.attach = deepmap_detail_omp_attach;
    runtime.unmap_holder = deepmap_detail_omp_unmap_holder;
#endif
    return deepmap_call_use_runtime(call, &runtime);
}

#endif
