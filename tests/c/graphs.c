// Every kind of member.

#include "series.h"

deepmap_type *series_type_elsewhere(void);

struct node {
    int value;
    struct node *next;
};
DESCRIBE(node_type, struct node) {
    DEEPMAP_DATA(m, s, value);
    DEEPMAP_POINTER(m, s, next, &node_type);
}

static void a_type_refers_to_itself(void) {
    struct node a = {1, NULL}, b = {2, &a};
    a.next = &b;
    OK(deepmap_copyin_graph(&a, 1, &node_type));
    CHECK(leads_to(&a.next, &b) && leads_to(&b.next, &a));
    set_int_on_device(&b.value, 20);
    OK(deepmap_copyout_graph(&a, 1, &node_type));
    CHECK(b.value == 20 && a.next == &b && b.next == &a);
}

struct tables {
    int rows, columns, *lengths;
    size_t *wide_lengths;
    double **uniform, **jagged, **wide;
    struct node **nodes;
};
DESCRIBE(tables_type, struct tables) {
    DEEPMAP_ARRAY(m, s, lengths, rows, &deepmap_int);
    DEEPMAP_SKIP(m, s, wide_lengths);
    DEEPMAP_ROWS(m, s, uniform, rows, columns, &deepmap_double);
    DEEPMAP_JAGGED(m, s, jagged, rows, lengths, &deepmap_double);
    DEEPMAP_JAGGED(m, s, wide, rows, wide_lengths, &deepmap_double);
    DEEPMAP_POINTERS(m, s, nodes, rows, &node_type);
}

static void tables_of_pointers_are_followed(void) {
    double u[6][4] = {{0}}, *uniform[] = {u[0], u[1]}, *jagged[] = {u[2], u[3]}, *wide[] = {u[4], u[5]};
    int lengths[] = {1, 3};
    size_t wide_lengths[] = {2, 0};
    struct node tail = {7, NULL}, head = {6, &tail}, *nodes[] = {NULL, &head};
    struct tables t = {2, 2, lengths, wide_lengths, uniform, jagged, wide, nodes};
    OK(deepmap_copyin_graph(&t, 1, &tables_type));
    const int expected[] = {2, 2, 1, 3, 2, 0};
    for (int row = 0; row < 6; row++)
        for (int i = 0; i < 4; i++) CHECK(deepmap_is_present(&u[row][i], sizeof(double)) == (i < expected[row]));
    CHECK(leads_to(&t.jagged, jagged) && leads_to(&jagged[1], u[3]) && !pointer_on_device(&wide[1]));
    CHECK(!pointer_on_device(&nodes[0]) && leads_to(&head.next, &tail) && !pointer_on_device(&t.wide_lengths));
    set_double_on_device(&u[3][2], 5);
    OK(deepmap_update_self_parts(&t, 1, &tables_type, DEEPMAP_PATH("jagged[1][2]")));
    CHECK(u[3][2] == 5);
    OK(deepmap_delete_graph(&t, 1, &tables_type));

    lengths[1] = -3;
    FAILS(deepmap_copyin_graph(&t, 1, &tables_type), DESCRIPTION,
          "t.jagged cannot be mapped: the length of its row 1 is -3");
}

struct window {
    double *u, *cursor, *end, *outside;
    int n;
};
DESCRIBE(window_type, struct window) {
    DEEPMAP_ARRAY(m, s, u, n, &deepmap_double);
    DEEPMAP_VIEW(m, s, cursor);
    DEEPMAP_VIEW_INTO(m, s, end, u);
    DEEPMAP_VIEW(m, s, outside);
}

static void views_own_nothing(void) {
    double u[8] = {0};
    struct window w = {u, u + 1, u + 4, u + 6, 4};
    OK(deepmap_copyin_graph(&w, 1, &window_type));
    CHECK(leads_to(&w.cursor, u + 1) && pointer_on_device(&w.end) == (double *)deepmap_deviceptr(u) + 4);
    CHECK(!pointer_on_device(&w.outside));
    OK(deepmap_copyin(u + 6, sizeof(double)));
    CHECK(leads_to(&w.outside, u + 6));
    OK(deepmap_delete(u + 6, sizeof(double)));
    OK(deepmap_delete_graph(&w, 1, &window_type));

    w.cursor = u + 4;
    FAILS(deepmap_copyin_graph(&w, 1, &window_type), AMBIGUOUS_VIEW, "w.cursor");
}

struct roles {
    int setting, n;
    double *table, *work;
    struct series fixed;
};
DESCRIBE(roles_type, struct roles) {
    DEEPMAP_DATA_AS(DEEPMAP_INPUT, m, s, setting);
    DEEPMAP_ARRAY_AS(DEEPMAP_INPUT, m, s, table, n, &deepmap_double);
    DEEPMAP_COUNTED_AS(DEEPMAP_SCRATCH, m, s, work, 2 * s->n, &deepmap_double);
    DEEPMAP_OBJECT_AS(DEEPMAP_INPUT, m, s, fixed, &series_type);
}

static void roles_keep_data_from_coming_back(void) {
    double table = 1, work[2] = {1, 1}, fixed = 1;
    struct roles r = {1, 1, &table, work, {&fixed, 1}};
    OK(deepmap_copyin_graph(&r, 1, &roles_type));
    CHECK(int_on_device(&r.setting) == 1 && double_on_device(&table) == 1 && double_on_device(&fixed) == 1);
    set_int_on_device(&r.setting, 2);
    set_double_on_device(&table, 2), set_double_on_device(&work[1], 2), set_double_on_device(&fixed, 2);
    FAILS(deepmap_update_device_parts(&r, 1, &roles_type, DEEPMAP_PATH("work")), INVALID_ARGUMENT, "is scratch");
    OK(deepmap_update_device_graph(&r, 1, &roles_type));
    CHECK(double_on_device(&work[1]) == 2);
    OK(deepmap_copyout_graph(&r, 1, &roles_type));
    CHECK(r.setting == 1 && table == 1 && work[1] == 1 && fixed == 1);
}

struct inner {
    int plain;
    double *u;
};
DESCRIBE(inner_type, struct inner) {
    DEEPMAP_POINTER(m, s, u, &deepmap_double);
    deepmap_show_rest_is_plain(m);
}
struct outer {
    struct inner one, many[2];
    int counts[3], forgotten;
};
DESCRIBE(outer_type, struct outer) {
    DEEPMAP_OBJECT(m, s, one, &inner_type);
    DEEPMAP_INLINE_ARRAY(m, s, many, &inner_type);
    DEEPMAP_INLINE_ARRAY(m, s, counts, &deepmap_int);
}

static void nested_objects_answer_for_their_own_bytes(void) {
    double u = 0;
    struct outer o = {{0, NULL}, {{0, NULL}, {0, &u}}, {0, 0, 0}, 0};
    OK(deepmap_copyin_graph(&o, 1, &outer_type));
    CHECK(leads_to(&o.many[1].u, &u));
    set_int_on_device(&o.one.plain, 1), set_int_on_device(&o.counts[2], 2), set_double_on_device(&u, 3);
    OK(deepmap_update_self_parts(&o, 1, &outer_type, DEEPMAP_PATH("many[1].u")));
    OK(deepmap_update_self_parts(&o, 1, &outer_type, DEEPMAP_PATH("counts[2]")));
    CHECK(u == 3 && o.counts[2] == 2 && o.one.plain == 0);
    OK(deepmap_update_self_graph(&o, 1, &outer_type));
    CHECK(o.one.plain == 1);
    set_int_on_device(&o.forgotten, 1);
    FAILS(deepmap_copyout_graph(&o, 1, &outer_type), UNNAMED_BYTES, "struct outer");
    OK(deepmap_delete_graph(&o, 1, &outer_type));
}

#if __GNUC__ >= 11 && !defined(__clang__)
struct padded {
    char kind, forgotten;
    double *u;
    int n;
};

DESCRIBE(padded_type, struct padded) {
    DEEPMAP_DATA(m, s, kind);
    DEEPMAP_ARRAY(m, s, u, n, &deepmap_double);
}

struct padded_pair {
    short tag;
    struct padded both[2];
};

DESCRIBE(padded_pair_type, struct padded_pair) {
    DEEPMAP_INLINE_ARRAY(m, s, both, &padded_type);
    DEEPMAP_DATA(m, s, tag);
}

static void a_kernel_may_change_padding_but_no_forgotten_member(void) {
    static struct padded_pair pair;
    const char one = 1;
    OK(deepmap_copyin_graph(&pair, 1, &padded_pair_type));
    set_int_on_device((char *)&pair + 4, -1);
    for (int i = 0; i < 2; i++) set_int_on_device(&pair.both[i].kind + 4, -1), set_int_on_device(&pair.both[i].n + 1, -1);
    OK(deepmap_update_self_graph(&pair, 1, &padded_pair_type));
    OK(deepmap_memcpy_to_device(deepmap_deviceptr(&pair.both[1].forgotten), &one, 1));
    FAILS(deepmap_update_self_graph(&pair, 1, &padded_pair_type), UNNAMED_BYTES, "offset 33");
    OK(deepmap_delete_graph(&pair, 1, &padded_pair_type));
}
#endif

struct forms {
    uint64_t word;
    double *begin, *end, *capacity, *slice;
    size_t slice_count;
    const double *middle, *origin[2];
};
DESCRIBE(forms_type, struct forms) {
    const deepmap_link links[] = {
        {&s->begin, s->begin, s->end - s->begin, &deepmap_double, 0, NULL, 0,
         DEEPMAP_FORM_VECTOR, DEEPMAP_TARGET_CONTAINED},
        {&s->slice, s->slice, 3, &deepmap_double, 0, NULL, 0, DEEPMAP_FORM_SLICE, DEEPMAP_TARGET_WRITABLE},
        {&s->middle, s->middle - 1, 3, &deepmap_double, sizeof(double), NULL, 0,
         DEEPMAP_FORM_POINTER, DEEPMAP_TARGET_CONST}};
    deepmap_show_constant(m, "word", &s->word, 0x1234);
    for (int i = 0; i < 3; i++) deepmap_show_link(m, "link", DEEPMAP_NORMAL, &links[i]);
    deepmap_show_enter(m, "origin", DEEPMAP_NORMAL, s->origin, sizeof s->origin);
    deepmap_show_stride(m, sizeof s->origin[0]);
    for (int i = 0; i < 2; i++) {
        deepmap_show_enter_index(m, i, &s->origin[i], sizeof s->origin[i]);
        deepmap_show_view(m, NULL, &s->origin[i], NULL);
        deepmap_show_leave(m);
    }
    deepmap_show_leave(m);
}

static void links_have_three_forms(void) {
    static const double constant[3] = {1, 2, 3};
    double u[4] = {0}, v[3] = {0};
    struct forms f = {1, u, u + 2, u + 4, v, 3, constant + 1, {u, v}};
    OK(deepmap_copyin_graph(&f, 1, &forms_type));
    const double *end = (double *)deepmap_deviceptr(u) + 2;
    CHECK(leads_to(&f.begin, u) && pointer_on_device(&f.end) == end && pointer_on_device(&f.capacity) == end);
    CHECK(leads_to(&f.slice, v) && int_on_device(&f.slice_count) == 3 && int_on_device(&f.word) == 0x1234);
    CHECK(leads_to(&f.middle, constant + 1) && double_on_device(constant) == 1 && leads_to(&f.origin[1], v));
    f.origin[1] = u;
    FAILS(deepmap_copyout_graph(&f, 1, &forms_type), UNSENT, "f.origin[1]");
    f.origin[1] = v;
    OK(deepmap_copyout_graph(&f, 1, &forms_type));
    CHECK(f.word == 1 && f.capacity == u + 4);
}

struct either {
    int is_pointer;
    union { double number, *pointer; } as;
};
DESCRIBE(either_type, struct either) {
    deepmap_show_variant(m, "as", &s->is_pointer, sizeof s->is_pointer, &s->as, sizeof s->as);
    if (s->is_pointer) DEEPMAP_POINTER(m, s, as.pointer, &deepmap_double);
    else DEEPMAP_DATA(m, s, as.number);
}

static void a_variant_goes_up_with_its_tag(void) {
    double u = 0;
    struct either e = {1, {0}};
    e.as.pointer = &u;
    OK(deepmap_copyin_graph(&e, 1, &either_type));
    CHECK(leads_to(&e.as, &u));
    e.is_pointer = 0, e.as.number = 2.5;
    OK(deepmap_update_device_parts(&e, 1, &either_type, DEEPMAP_DEPTH(DEEPMAP_LINKS_DISCARD)));
    CHECK(double_on_device(&e.as) == 2.5);
    OK(deepmap_delete_graph(&e, 1, &either_type));
}

static void describe_with_global_length(deepmap_visitor *m, const void *element, void *length) {
    deepmap_show_array(m, "p", DEEPMAP_NORMAL, element, *(int *)length, &deepmap_int, length, sizeof(int));
}

static void a_type_is_made_at_run_time(void) {
    static int length = 2;
    int x[3] = {0}, *p = x;
    char name[] = "pointer";
    deepmap_type type = {name, sizeof p, sizeof p, describe_with_global_length, &length, 0, NULL};
    OK(deepmap_copyin_graph(&p, 1, &type));
    CHECK(deepmap_is_present(&x[1], 1) && !deepmap_is_present(&x[2], 1));
    memset(name, 0, sizeof name);
    FAILS(deepmap_update_self_parts(&p, 1, &type, DEEPMAP_PATH("q")), INVALID_ARGUMENT,
          "in pointer the choices are: p");
    OK(deepmap_delete_graph(&p, 1, &type));
}

struct point {
    int x, y;
};
static int point_visits;
DESCRIBE(point_type, struct point) {
    CHECK(deepmap_purpose(m) == DEEPMAP_TO_NAME);
    point_visits++;
    DEEPMAP_DATA(m, s, x);
    DEEPMAP_DATA(m, s, y);
}

static void a_plain_type_may_have_names(void) {
    struct point points[2] = {{0, 0}, {0, 0}};
    point_type.flags = DEEPMAP_NAMES_ONLY;
    OK(deepmap_copyin_graph(points, 2, &point_type));
    CHECK(point_visits == 0);
    set_int_on_device(&points[1].x, 1), set_int_on_device(&points[1].y, 2);
    OK(deepmap_update_self_parts(points, 2, &point_type, DEEPMAP_PATH("[1].y")));
    CHECK(points[1].x == 0 && points[1].y == 2);
    OK(deepmap_delete_graph(points, 2, &point_type));
}

// A links update keeps the device's values only if it finds the same blocks.
static void swap_between(deepmap_type *here, deepmap_type *there) {
    double u = 1, v = 2;
    struct series pair[2] = {{&u, 1}, {&v, 1}};
    OK(deepmap_copyin_graph(pair, 2, here));
    set_double_on_device(&u, 10);
    pair[0].values = &v, pair[1].values = &u;
    OK(deepmap_update_device_parts(pair, 2, there, DEEPMAP_DEPTH(DEEPMAP_LINKS)));
    OK(deepmap_copyout_graph(pair, 2, there));
    CHECK(u == 10);
}

static void source_files_share_types(void) {
    deepmap_type here = series_type, there = *series_type_elsewhere();
    CHECK(here.describe != there.describe);
    swap_between(&series_type, series_type_elsewhere());
    here.flags = there.flags = DEEPMAP_SAME_BY_NAME;
    here.resolved = there.resolved = NULL;
    swap_between(&here, &there);
    CHECK(here.resolved == there.resolved);
}

static void a_wide_graph_takes_few_copies(void) {
    enum { COUNT = 20000 };
    struct series *all = calloc(COUNT, sizeof *all);
    for (int i = 0; i < COUNT; i++) all[i] = (struct series){calloc(3, sizeof(double)), 3};
    const deepmap_statistics before = statistics();
    OK(deepmap_copyin_graph(all, COUNT, &series_type));
    CHECK(statistics().blocks == COUNT + 1 && statistics().driver_copies - before.driver_copies < 20);
    CHECK(leads_to(&all[COUNT - 1].values, all[COUNT - 1].values));
    OK(deepmap_copyout_graph(all, COUNT, &series_type));
    for (int i = 0; i < COUNT; i++) free(all[i].values);
    free(all);
}

struct stencil {
    double *restrict values;
    int n, halo;
};

DESCRIBE(stencil_type, struct stencil) {
    DEEPMAP_ARRAY(m, s, values, n, &deepmap_double);
    DEEPMAP_LENGTH(m, s, values, halo);
}

// After a few updates deepmap only compares fingerprints of the links.
static void a_graph_that_has_long_been_the_same_may_still_change(void) {
    double u[8] = {0};
    struct stencil all[4] = {{u, 2, 0}, {u + 2, 2, 0}, {u + 4, 2, 0}, {NULL, 0, 0}};
    const struct stencil changes[] = {{u + 6, 2, 0}, {u + 4, 1, 0}, {u + 4, 2, 1}, {NULL, 2, 0}};
    OK(deepmap_copyin_graph(all, 4, &stencil_type));
    for (int i = 0; i < 4; i++) {
        const struct stencil before = all[2];
        for (int repeat = 0; repeat < 4; repeat++) OK(deepmap_update_self_graph(all, 4, &stencil_type));
        all[2] = changes[i];
        FAILS(deepmap_update_self_graph(all, 4, &stencil_type), UNSENT, "all[2].values");
        all[2] = before;
    }
    OK(deepmap_copyout_graph(all, 4, &stencil_type));
}

int main(void) {
    RUN(a_type_refers_to_itself);
    RUN(tables_of_pointers_are_followed);
    RUN(views_own_nothing);
    RUN(roles_keep_data_from_coming_back);
    RUN(nested_objects_answer_for_their_own_bytes);
#if __GNUC__ >= 11 && !defined(__clang__)
    RUN(a_kernel_may_change_padding_but_no_forgotten_member);
#endif
    RUN(links_have_three_forms);
    RUN(a_variant_goes_up_with_its_tag);
    RUN(a_type_is_made_at_run_time);
    RUN(a_plain_type_may_have_names);
    RUN(source_files_share_types);
    RUN(a_wide_graph_takes_few_copies);
    RUN(a_graph_that_has_long_been_the_same_may_still_change);
}
