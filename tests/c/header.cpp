// deepmap.h and its macros are valid C++, and work in static destructors.

#include "check.h"

struct Matrix {
    size_t rows, columns;
    double **__restrict data;
};
DESCRIBE(matrix_type, Matrix) { DEEPMAP_ROWS(m, s, data, rows, columns, &deepmap_double); }

static struct Global {
    double row[2] = {1, 2}, *table = row;
    Matrix matrix{1, 2, &table};

    Global() { OK(deepmap_copyin_graph(&matrix, 1, &matrix_type)); }
    ~Global() {
        OK(deepmap_copyout_graph(&matrix, 1, &matrix_type));
        CHECK(row[0] == 10 && row[1] == 20);
        deepmap_set_error_handler(ignore_error, nullptr);
        FAILS(deepmap_update_self(row, sizeof row), NOT_PRESENT, "update_self(row)");
    }
} global;

int main() {
    global.row[0] = 10;
    OK(deepmap_update_device_parts(&global.matrix, 1, &matrix_type, DEEPMAP_PATH("data[0][0]")));
    set_double_on_device(&global.row[1], 20);
}
