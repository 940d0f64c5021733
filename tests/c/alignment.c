// Arrays keep the alignment that their allocator gave them, and get the one that their description asks for.

#include <stdint.h>

#include "check.h"

enum { ROWS = 6, COLUMNS = 5 };

struct table {
    int rows, columns;
    double **cells;
    float *weights;
};

static size_t asked = 1;

DESCRIBE(table_type, struct table) {
    DEEPMAP_ALIGNED(m, s, cells, asked, DEEPMAP_ROWS(m, s, cells, rows, columns, &deepmap_double));
    DEEPMAP_ARRAY(m, s, weights, rows, &deepmap_float);
}

// Maps rows with the alignment `on_host`, and expects `on_device` there.
static void map_rows(size_t on_host, size_t on_device) {
    double *cells[ROWS];
    float weights[ROWS] = {0};
    struct table table = {ROWS, COLUMNS, cells, weights};
    for (int row = 0; row < ROWS; row++) {
        void *memory;
        CHECK(posix_memalign(&memory, on_host, COLUMNS * sizeof(double)) == 0);
        cells[row] = memory;
        for (int column = 0; column < COLUMNS; column++) cells[row][column] = row;
    }
    OK(deepmap_copyin_graph(&table, 1, &table_type));
    for (int row = 0; row < ROWS; row++) {
        CHECK(leads_to(&cells[row], cells[row]) && (uintptr_t)deepmap_deviceptr(cells[row]) % on_device == 0);
        CHECK(double_on_device(&cells[row][COLUMNS - 1]) == row);
    }
    OK(deepmap_update_self_parts(&table, 1, &table_type, DEEPMAP_PATH("weights")));
    OK(deepmap_copyout_graph(&table, 1, &table_type));
    for (int row = 0; row < ROWS; row++) free(cells[row]);
}

static void rows_keep_their_alignment(void) {
    map_rows(16, 16);
    map_rows(64, 64);
}

static void rows_get_what_is_asked(void) {
    asked = 1024;
    map_rows(16, 1024);
}

static void a_bad_alignment_is_refused(void) {
    struct table table = {0, 0, NULL, NULL};
    asked = 24;
    FAILS(deepmap_copyin_graph(&table, 1, &table_type), DESCRIPTION,
          "cells cannot be mapped: its description asks for an alignment of 24");
}

int main(void) {
    RUN(rows_keep_their_alignment);
    RUN(rows_get_what_is_asked);
    RUN(a_bad_alignment_is_refused);
    return 0;
}
