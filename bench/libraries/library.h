// What each language's library gives deepmap-bench, which has the clock, the verification and the flatten.
// A library has one graph at a time. A function that returns an int gives zero, or prints why it failed.
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// shapes.F90 and the Rust side repeat these numbers.
enum bench_kind { BENCH_ROWS, BENCH_NODES };
enum bench_call {
    BENCH_COPYIN,
    BENCH_UPDATE_DEVICE,
    BENCH_UPDATE_SELF,
    BENCH_COPYOUT,
    BENCH_DELETE,
    BENCH_LINKS,
    BENCH_ELEMENT  // update_device, with one row or node as the root
};

// Allocates `count` rows, or `count` nodes of three arrays, with zeros for values. `lengths` has one for each array.
// It returns the root, which holds one array: of rows, or of pointers to nodes.
void *bench_build(int kind, size_t count, const size_t *lengths);
void bench_free(void);
// Replaces a row, or the first array of a node, by a new one.
void bench_reallocate(size_t index, size_t length);
int bench_perform(int call, size_t index);
void *bench_deviceptr(void);

// device.c has these, for every language.
struct bench_usage {
    size_t blocks, bookkeeping_bytes, device_bytes;
};
int bench_open(void);
int bench_get_usage(struct bench_usage *usage);
int bench_trim(void);

#ifdef __cplusplus
}
#endif

#endif
