// A loop in a library that is loaded after the set-up, and knows nothing of deepmap.
#include "dialect.h"

void add_in_a_late_library(double *values, int count) {
    COPYING_LOOP(values[0:count])
    for (int i = 0; i < count; i++) values[i] += 1;
}
