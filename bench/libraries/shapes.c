// The shapes in C: structs with a pointer and a length.

#include <deepmap.h>
#include <stdio.h>
#include <stdlib.h>

#include "library.h"

struct row {
    double *values;
    size_t length;
};

struct table {
    struct row *rows;
    size_t count;
};

struct node {
    double *position;
    size_t position_length;
    double *state;
    size_t state_length;
    double *gradient;
    size_t gradient_length;
};

struct mesh {
    struct node **nodes;
    size_t count;
};

static void describe_row(deepmap_visitor *m, const void *element, void *context) {
    const struct row *row = element;
    (void)context;
    DEEPMAP_ARRAY(m, row, values, length, &deepmap_double);
}
static deepmap_type row_type = DEEPMAP_TYPE(struct row, describe_row);

static void describe_table(deepmap_visitor *m, const void *element, void *context) {
    const struct table *table = element;
    (void)context;
    DEEPMAP_ARRAY(m, table, rows, count, &row_type);
}
static deepmap_type table_type = DEEPMAP_TYPE(struct table, describe_table);

static void describe_node(deepmap_visitor *m, const void *element, void *context) {
    const struct node *node = element;
    (void)context;
    DEEPMAP_ARRAY(m, node, position, position_length, &deepmap_double);
    DEEPMAP_ARRAY(m, node, state, state_length, &deepmap_double);
    DEEPMAP_ARRAY(m, node, gradient, gradient_length, &deepmap_double);
}
static deepmap_type node_type = DEEPMAP_TYPE(struct node, describe_node);

static void describe_mesh(deepmap_visitor *m, const void *element, void *context) {
    const struct mesh *mesh = element;
    (void)context;
    DEEPMAP_POINTERS(m, mesh, nodes, count, &node_type);
}
static deepmap_type mesh_type = DEEPMAP_TYPE(struct mesh, describe_mesh);

// One of the two stays empty.
static struct table table;
static struct mesh mesh;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fputs("the host has no memory for the shape\n", stderr);
        exit(1);
    }
    return memory;
}

static void replace(double **values, size_t *length, size_t new_length) {
    double *old = *values;
    *values = allocate(*length = new_length, sizeof(double));
    free(old);
}

static void *root(void) { return table.rows ? (void *)&table : (void *)&mesh; }

void *bench_build(int kind, size_t count, const size_t *lengths) {
    if (kind == BENCH_ROWS) {
        table = (struct table){allocate(count, sizeof(struct row)), count};
        for (size_t i = 0; i < count; i++) bench_reallocate(i, *lengths++);
    } else {
        mesh = (struct mesh){allocate(count, sizeof(struct node *)), count};
        for (size_t i = 0; i < count; i++) {
            struct node *node = mesh.nodes[i] = allocate(1, sizeof(struct node));
            replace(&node->position, &node->position_length, *lengths++);
            replace(&node->state, &node->state_length, *lengths++);
            replace(&node->gradient, &node->gradient_length, *lengths++);
        }
    }
    return root();
}

void bench_free(void) {
    for (size_t i = 0; i < table.count; i++) free(table.rows[i].values);
    for (size_t i = 0; i < mesh.count; i++) {
        free(mesh.nodes[i]->position);
        free(mesh.nodes[i]->state);
        free(mesh.nodes[i]->gradient);
        free(mesh.nodes[i]);
    }
    free(table.rows);
    free(mesh.nodes);
    table = (struct table){NULL, 0};
    mesh = (struct mesh){NULL, 0};
}

void bench_reallocate(size_t index, size_t length) {
    if (table.rows) {
        replace(&table.rows[index].values, &table.rows[index].length, length);
    } else {
        replace(&mesh.nodes[index]->position, &mesh.nodes[index]->position_length, length);
    }
}

int bench_perform(int call, size_t index) {
    deepmap_type *type = table.rows ? &table_type : &mesh_type;
    switch (call) {
    case BENCH_COPYIN: return deepmap_copyin_graph(root(), 1, type);
    case BENCH_UPDATE_DEVICE: return deepmap_update_device_graph(root(), 1, type);
    case BENCH_UPDATE_SELF: return deepmap_update_self_graph(root(), 1, type);
    case BENCH_COPYOUT: return deepmap_copyout_graph(root(), 1, type);
    case BENCH_DELETE: return deepmap_delete_graph(root(), 1, type);
    case BENCH_LINKS: return deepmap_update_device_parts(root(), 1, type, DEEPMAP_DEPTH(DEEPMAP_LINKS));
    default:
        if (table.rows) return deepmap_update_device_graph(&table.rows[index], 1, &row_type);
        return deepmap_update_device_graph(mesh.nodes[index], 1, &node_type);
    }
}

void *bench_deviceptr(void) { return deepmap_deviceptr(root()); }
