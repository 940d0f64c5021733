// The calls that are about the device, and not timed.

#include <deepmap.h>

#include "library.h"

int bench_open(void) {
    deepmap_device device;
    return deepmap_get_device(&device);
}

int bench_get_usage(struct bench_usage *usage) {
    deepmap_statistics all = {0};
    const deepmap_status status = deepmap_get_statistics(&all);
    *usage = (struct bench_usage){all.blocks, all.bookkeeping_bytes, all.live_bytes + all.cached_bytes};
    return status;
}

int bench_trim(void) { return deepmap_trim(); }
