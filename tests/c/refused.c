// This must not compile: the array has a pointer's size, and its first value would be followed as one.

#include "check.h"

struct sample {
    double values[1];
    int n;
};

DESCRIBE(sample_type, struct sample) { DEEPMAP_ARRAY(m, s, values, n, &deepmap_double); }
