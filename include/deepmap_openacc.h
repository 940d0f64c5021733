// deepmap beside OpenACC, for C and C++: mapped data is present to the program's own loops.
//
//     deepmap_use_openacc();                 // once, before any mapping
//     deepmap::copyin(matrix);
//     #pragma acc parallel loop present(matrix)
//
// It is compiled with the program, so libdeepmap links no OpenACC runtime. It also compiles without OpenACC.
#ifndef DEEPMAP_OPENACC_H
#define DEEPMAP_OPENACC_H

#include "deepmap.h"

// Puts OpenACC and deepmap on one device, or if loops run on the CPU, makes deepmap share host memory.
#define deepmap_use_openacc() deepmap_detail_use_openacc(DEEPMAP_HERE("OpenACC", DEEPMAP_SYNC))

// Fails unless this source file's loops run where those of the set-up do. With no set-up yet, it is the set-up.
#define deepmap_probe_openacc() deepmap_use_openacc()

#ifdef _OPENACC

#include <openacc.h>

#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER)
#define DEEPMAP_DETAIL_ACC_IS_GCC
#include <omp.h>
#endif

static inline int deepmap_detail_acc_device_count(void) { return acc_get_num_devices(acc_device_nvidia); }

static inline int deepmap_detail_acc_device(void) {
    return acc_get_device_type() == acc_device_nvidia ? acc_get_device_num(acc_device_nvidia) : -1;
}

static inline void deepmap_detail_acc_start(int device) { acc_set_device_num(device, acc_device_nvidia); }

// A write to data that is only copied in reaches the host if, and only if, the region uses the host's memory.
static inline int deepmap_detail_acc_probe(void) {
    int written[1] = {0}, on_cpu[1] = {1};
#pragma acc parallel num_gangs(1) copyin(written) copy(on_cpu)
    {
        written[0] = 1;
        on_cpu[0] = acc_on_device(acc_device_host);
    }
    if (!on_cpu[0]) return DEEPMAP_LOOPS_ON_GPU;
    return written[0] ? DEEPMAP_LOOPS_ON_HOST : DEEPMAP_LOOPS_ON_EMULATOR;
}

// Unlike acc_wait_all, GCC's directive also works in a thread that has not used OpenACC yet.
static inline void deepmap_detail_acc_wait(void) {
#pragma acc wait
}

static inline int deepmap_detail_acc_is_present(void *host) { return acc_is_present(host, 1); }

static inline int deepmap_detail_acc_map(void *host, void *device, size_t bytes) {
#ifdef DEEPMAP_DETAIL_ACC_IS_GCC
    // GCC's acc_map_data searches all mappings. OpenMP's routine fills the same table, and does not. Its devices have
    // other numbers only if those of another maker come first.
    const int number = acc_get_device_num(acc_device_nvidia);
    if (acc_is_present(host, 1)) return 1;
    if (omp_target_associate_ptr(host, device, bytes, 0, number) == 0) {
        if (acc_is_present(host, 1)) return 0;
        (void)omp_target_disassociate_ptr(host, number);
    }
#endif
    acc_map_data(host, device, bytes);
    return 0;
}

// After acc_shutdown the mapping is gone already.
static inline void deepmap_detail_acc_unmap(void *host) {
    if (acc_is_present(host, 1)) acc_unmap_data(host);
}

static inline void deepmap_detail_acc_attach(void *location) { acc_attach(DEEPMAP_CAST(void **, location)); }

#endif

static inline deepmap_status deepmap_detail_use_openacc(const deepmap_call *call) {
    static deepmap_runtime no_routines;
    deepmap_runtime runtime = no_routines;
    runtime.name = "OpenACC";
#ifdef _OPENACC
    runtime.device_count = deepmap_detail_acc_device_count;
    runtime.device = deepmap_detail_acc_device;
    runtime.start = deepmap_detail_acc_start;
    runtime.probe = deepmap_detail_acc_probe;
    runtime.wait = deepmap_detail_acc_wait;
    runtime.is_present = deepmap_detail_acc_is_present;
    runtime.map = deepmap_detail_acc_map;
    runtime.unmap = deepmap_detail_acc_unmap;
    runtime.attach = deepmap_detail_acc_attach;
#endif
    return deepmap_call_use_runtime(call, &runtime);
}

#endif
