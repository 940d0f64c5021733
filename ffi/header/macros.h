// ---- Types ----

// Initialisers. To refer to a type before its definition, declare it first: `static deepmap_type node_type;`.
#define DEEPMAP_TYPE(T, describe) {#T, sizeof(T), __alignof__(T), describe, DEEPMAP_NULL, 0, DEEPMAP_NULL}
#define DEEPMAP_PLAIN_TYPE(T) {#T, sizeof(T), __alignof__(T), DEEPMAP_NULL, DEEPMAP_NULL, 0, DEEPMAP_NULL}

// How the macros below are spelt in each language. A temporary lasts at least until the end of its statement. A field's
// address goes through an integer, which drops `restrict` with no warning.
#ifdef __cplusplus
#define DEEPMAP_NULL nullptr
#define DEEPMAP_COUNT(n) static_cast<ptrdiff_t>(n)
#define DEEPMAP_CAST(T, value) static_cast<T>(value)
#define DEEPMAP_TEMPORARY(T, ...) (&static_cast<const T &>(T{__VA_ARGS__}))
#define DEEPMAP_FIELD(s, x) reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(&(s)->x))
#else
#define DEEPMAP_NULL NULL
#define DEEPMAP_COUNT(n) ((ptrdiff_t)(n))
#define DEEPMAP_CAST(T, value) ((T)(value))
#define DEEPMAP_TEMPORARY(T, ...) (&(const T){__VA_ARGS__})
#define DEEPMAP_FIELD(s, x) ((const void *)(uintptr_t)&(s)->x)
#endif

// Plain types. Every source file has its own copies, which deepmap treats as the same types.
__attribute__((unused)) static deepmap_type deepmap_byte = {"byte", 1, 1, DEEPMAP_NULL, DEEPMAP_NULL, 0, DEEPMAP_NULL};
__attribute__((unused)) static deepmap_type deepmap_char = DEEPMAP_PLAIN_TYPE(char);
__attribute__((unused)) static deepmap_type deepmap_int = DEEPMAP_PLAIN_TYPE(int);
__attribute__((unused)) static deepmap_type deepmap_long = DEEPMAP_PLAIN_TYPE(long);
__attribute__((unused)) static deepmap_type deepmap_float = DEEPMAP_PLAIN_TYPE(float);
__attribute__((unused)) static deepmap_type deepmap_double = DEEPMAP_PLAIN_TYPE(double);

// ---- Members: `m` is the visitor, `s` points to the element, and `p`, `n` and the like are names of its fields ----

// Plain data, and host-only bytes.
#define DEEPMAP_DATA(m, s, x) DEEPMAP_DATA_AS(DEEPMAP_NORMAL, m, s, x)
#define DEEPMAP_SKIP(m, s, x) (DEEPMAP_PADDING(m, s), deepmap_show_skip(m, #x, DEEPMAP_FIELD(s, x), sizeof((s)->x)))
// A struct inside the element, and an array such as `struct cell x[4]`.
#define DEEPMAP_OBJECT(m, s, x, type) DEEPMAP_OBJECT_AS(DEEPMAP_NORMAL, m, s, x, type)
#define DEEPMAP_INLINE_ARRAY(m, s, x, type) \
    deepmap_show_inline_array(m, #x, DEEPMAP_NORMAL, (s)->x, DEEPMAP_COUNT(sizeof((s)->x) / sizeof((s)->x[0])), \
                              DEEPMAP_CHECKED(m, s, x, (s)->x[0], type))
// A pointer to one object, to as many as the field `n` says, and to as many as the expression `count` says.
#define DEEPMAP_POINTER(m, s, p, type) DEEPMAP_COUNTED(m, s, p, 1, type)
#define DEEPMAP_ARRAY(m, s, p, n, type) DEEPMAP_ARRAY_AS(DEEPMAP_NORMAL, m, s, p, n, type)
#define DEEPMAP_COUNTED(m, s, p, count, type) DEEPMAP_COUNTED_AS(DEEPMAP_NORMAL, m, s, p, count, type)
// Says that the field `n` is part of the length of `p`, so that it travels with `p`.
#define DEEPMAP_LENGTH(m, s, p, n) deepmap_show_length(m, #p, &(s)->n, sizeof((s)->n))
// A `T **` to `n` single objects, to `n` rows of `columns` each, and to `n` rows of `lengths[row]` each. The lengths
// have the size of an int or a size_t, and their array is a member to be shown like any other.
#define DEEPMAP_POINTERS(m, s, p, n, type) DEEPMAP_TABLE(m, s, p, n, type, 1, DEEPMAP_NULL, DEEPMAP_NULL)
#define DEEPMAP_ROWS(m, s, p, n, columns, type) \
    (DEEPMAP_TABLE(m, s, p, n, type, DEEPMAP_COUNT((s)->columns), DEEPMAP_NULL, DEEPMAP_NULL), \
     DEEPMAP_LENGTH(m, s, p, columns))
#define DEEPMAP_JAGGED(m, s, p, n, lengths, type) \
    ((void)sizeof(char[sizeof((s)->lengths[0]) == sizeof(int) || sizeof((s)->lengths[0]) == sizeof(size_t) ? 1 : -1]), \
     DEEPMAP_TABLE(m, s, p, n, type, 0, \
                   sizeof((s)->lengths[0]) == sizeof(int) ? deepmap_detail_int_at : deepmap_detail_size_at, \
                   (s)->lengths))
// A pointer that owns nothing, and one into the array `owner` that may point one past its end.
#define DEEPMAP_VIEW(m, s, p) (DEEPMAP_PADDING(m, s), deepmap_show_view(m, #p, DEEPMAP_SLOT(s, p), DEEPMAP_NULL))
#define DEEPMAP_VIEW_INTO(m, s, p, owner) \
    (DEEPMAP_PADDING(m, s), deepmap_show_view(m, #p, DEEPMAP_SLOT(s, p), (s)->owner))

// Aligns on the device all arrays that the field `x` reaches. `shown` is the macro that describes it.
#define DEEPMAP_ALIGNED(m, s, x, alignment, shown) \
    (deepmap_show_enter_aligned(m, alignment, DEEPMAP_FIELD(s, x), sizeof((s)->x)), shown, deepmap_show_leave(m))

// Members with a role: DEEPMAP_INPUT or DEEPMAP_SCRATCH.
#define DEEPMAP_DATA_AS(role, m, s, x) \
    (DEEPMAP_PADDING(m, s), deepmap_show_numbers(m, #x, role, DEEPMAP_FIELD(s, x), sizeof((s)->x), \
                                                 DEEPMAP_NUMBER((s)->x) / 32, DEEPMAP_NUMBER((s)->x) % 32))
#define DEEPMAP_OBJECT_AS(role, m, s, x, type) \
    deepmap_show_object(m, #x, role, DEEPMAP_FIELD(s, x), DEEPMAP_CHECKED(m, s, x, (s)->x, type))
#define DEEPMAP_ARRAY_AS(role, m, s, p, n, type) \
    deepmap_show_array(m, #p, role, DEEPMAP_SLOT(s, p), DEEPMAP_COUNT((s)->n), \
                       DEEPMAP_CHECKED(m, s, p, *(s)->p, type), &(s)->n, sizeof((s)->n))
#define DEEPMAP_COUNTED_AS(role, m, s, p, count, type) \
    deepmap_show_array(m, #p, role, DEEPMAP_SLOT(s, p), DEEPMAP_COUNT(count), \
                       DEEPMAP_CHECKED(m, s, p, *(s)->p, type), DEEPMAP_NULL, 0)

// The kind of a number, or of an array of them, times 32, plus the size of one. C++ has deepmap.hpp for this.
#ifdef __cplusplus
#define DEEPMAP_NUMBER(x) 0
#else
#define DEEPMAP_NUMBER(x) \
    (DEEPMAP_IF(x, float, DEEPMAP_REAL) + DEEPMAP_IF(x, double, DEEPMAP_REAL) + \
     DEEPMAP_IF(x, float _Complex, DEEPMAP_COMPLEX) + DEEPMAP_IF(x, double _Complex, DEEPMAP_COMPLEX) + \
     DEEPMAP_IF_INTEGER(x, char) + DEEPMAP_IF_INTEGER(x, short) + DEEPMAP_IF_INTEGER(x, int) + \
     DEEPMAP_IF_INTEGER(x, long) + DEEPMAP_IF_INTEGER(x, long long))
#define DEEPMAP_IF_INTEGER(x, T) (DEEPMAP_IF(x, signed T, DEEPMAP_SIGNED) + DEEPMAP_IF(x, unsigned T, DEEPMAP_UNSIGNED))
#define DEEPMAP_IF(x, T, kind) \
    ((__builtin_types_compatible_p(__typeof__(x), T) || __builtin_types_compatible_p(__typeof__(x), T[])) * \
     (kind * 32 + (int)sizeof(T)))
#endif

// Tells deepmap where the element has padding, which a kernel may then change. Only GCC knows, and it refuses to say
// for a struct with a flexible array member: define DEEPMAP_NO_PADDING in a file that describes one.
#if __GNUC__ >= 11 && !defined(__clang__) && !defined(__EDG__) && !defined(__cplusplus) && !defined(DEEPMAP_NO_PADDING)
#define DEEPMAP_PADDING(m, s) \
    __extension__({ \
        void *const deepmap_mask = deepmap_padding_mask(m, s, sizeof *(s)); \
        if (deepmap_mask) __builtin_clear_padding((__typeof__(((void)0, *(s))) *)deepmap_mask); \
    })
#else
#define DEEPMAP_PADDING(m, s) DEEPMAP_CAST(void, 0)
#endif

// The address of a pointer. An array in its place does not compile, since its first bytes would be taken for one.
#ifdef __cplusplus
#define DEEPMAP_SLOT(s, p) \
    (static_cast<void>(sizeof(char[sizeof((s)->p) == sizeof(void *) ? 1 : -1])), DEEPMAP_FIELD(s, p))
#else
#define DEEPMAP_SLOT(s, p) \
    ((void)sizeof(struct { \
         int deepmap_needs_a_pointer_here_and_an_array_takes_DEEPMAP_INLINE_ARRAY \
             : __builtin_types_compatible_p(__typeof__((s)->p), __typeof__(((void)0, (s)->p))); \
     }), \
     DEEPMAP_FIELD(s, p))
#endif

#define DEEPMAP_CHECKED(m, s, x, element, type) \
    (DEEPMAP_PADDING(m, s), deepmap_detail_checked(m, #x, DEEPMAP_FIELD(s, x), sizeof(element), type))
#define DEEPMAP_TABLE(m, s, p, n, type, row_length, length_of, context) \
    deepmap_show_rows(m, #p, DEEPMAP_NORMAL, \
                      DEEPMAP_TEMPORARY(deepmap_link, DEEPMAP_SLOT(s, p), (s)->p, DEEPMAP_COUNT((s)->n), \
                                        DEEPMAP_CHECKED(m, s, p, **(s)->p, type), 0, &(s)->n, sizeof((s)->n), \
                                        DEEPMAP_FORM_POINTER, DEEPMAP_TARGET_WRITABLE), \
                      row_length, length_of, context)

static inline deepmap_type *deepmap_detail_checked(deepmap_visitor *visitor, const char *name, const void *field,
                                                   size_t size, deepmap_type *type) {
    if (!type || type->size == size) return type;
    deepmap_show_data(visitor, name, DEEPMAP_NORMAL, field, 1);
    deepmap_show_failure(visitor, field, "its description gives it a type of another size");
    return DEEPMAP_NULL;
}

static inline ptrdiff_t deepmap_detail_int_at(const void *lengths, ptrdiff_t row) {
    return lengths ? DEEPMAP_CAST(const int *, lengths)[row] : -1;
}

static inline ptrdiff_t deepmap_detail_size_at(const void *lengths, ptrdiff_t row) {
    return lengths ? DEEPMAP_CAST(const ptrdiff_t *, lengths)[row] : -1;
}

// ---- Calls. They return a status unless a comment says otherwise, and evaluate each argument once ----

// The descriptor of a call on this line, and a root, for the deepmap_call_ functions.
#define DEEPMAP_HERE(name, queue) DEEPMAP_TEMPORARY(deepmap_call, name, __FILE__, __LINE__, DEEPMAP_REPORT, queue)
#define DEEPMAP_ROOT(p, count, type) DEEPMAP_TEMPORARY(deepmap_root, p, DEEPMAP_COUNT(count), type, DEEPMAP_NORMAL)

#define DEEPMAP_ENTER(clause, name, p, count, type, queue) \
    deepmap_call_enter(DEEPMAP_HERE(name, queue), DEEPMAP_ROOT(p, count, type), clause, DEEPMAP_NULL)
#define DEEPMAP_EXIT(clause, release, name, p, count, type, queue) \
    deepmap_call_exit(DEEPMAP_HERE(name, queue), DEEPMAP_ROOT(p, count, type), clause, release)
#define DEEPMAP_UPDATE(direction, name, p, count, type, parts, queue) \
    deepmap_call_update(DEEPMAP_HERE(name, queue), direction, DEEPMAP_ROOT(p, count, type), 1, parts)
#define DEEPMAP_MEMCPY(direction, name, to, from, bytes, queue) \
    deepmap_call_memcpy(DEEPMAP_HERE(name, queue), direction, to, from, DEEPMAP_COUNT(bytes))

// Flat ranges, as in OpenACC.
#define deepmap_copyin(p, bytes) DEEPMAP_ENTER(DEEPMAP_COPYIN, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_create(p, bytes) DEEPMAP_ENTER(DEEPMAP_CREATE, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_copyout(p, bytes) DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_ONCE, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_copyout_finalize(p, bytes) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_FINALIZE, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_delete(p, bytes) DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_ONCE, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_delete_finalize(p, bytes) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_FINALIZE, #p, p, bytes, &deepmap_byte, DEEPMAP_SYNC)
#define deepmap_update_device(p, bytes) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, bytes, &deepmap_byte, DEEPMAP_NULL, DEEPMAP_SYNC)
#define deepmap_update_self(p, bytes) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, bytes, &deepmap_byte, DEEPMAP_NULL, DEEPMAP_SYNC)

#define deepmap_copyin_async(p, bytes, queue) DEEPMAP_ENTER(DEEPMAP_COPYIN, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_create_async(p, bytes, queue) DEEPMAP_ENTER(DEEPMAP_CREATE, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_copyout_async(p, bytes, queue) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_ONCE, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_copyout_finalize_async(p, bytes, queue) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_FINALIZE, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_delete_async(p, bytes, queue) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_ONCE, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_delete_finalize_async(p, bytes, queue) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_FINALIZE, #p, p, bytes, &deepmap_byte, queue)
#define deepmap_update_device_async(p, bytes, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, bytes, &deepmap_byte, DEEPMAP_NULL, queue)
#define deepmap_update_self_async(p, bytes, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, bytes, &deepmap_byte, DEEPMAP_NULL, queue)

// Graphs: `count` elements of `type`, and all that they reach.
#define deepmap_copyin_graph(p, count, type) DEEPMAP_ENTER(DEEPMAP_COPYIN, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_create_graph(p, count, type) DEEPMAP_ENTER(DEEPMAP_CREATE, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_copyout_graph(p, count, type) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_ONCE, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_copyout_finalize_graph(p, count, type) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_FINALIZE, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_delete_graph(p, count, type) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_ONCE, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_delete_finalize_graph(p, count, type) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_FINALIZE, #p, p, count, type, DEEPMAP_SYNC)
#define deepmap_update_device_graph(p, count, type) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, count, type, DEEPMAP_NULL, DEEPMAP_SYNC)
#define deepmap_update_self_graph(p, count, type) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, count, type, DEEPMAP_NULL, DEEPMAP_SYNC)

#define deepmap_copyin_graph_async(p, count, type, queue) DEEPMAP_ENTER(DEEPMAP_COPYIN, #p, p, count, type, queue)
#define deepmap_create_graph_async(p, count, type, queue) DEEPMAP_ENTER(DEEPMAP_CREATE, #p, p, count, type, queue)
#define deepmap_copyout_graph_async(p, count, type, queue) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_ONCE, #p, p, count, type, queue)
#define deepmap_copyout_finalize_graph_async(p, count, type, queue) \
    DEEPMAP_EXIT(DEEPMAP_COPYOUT, DEEPMAP_FINALIZE, #p, p, count, type, queue)
#define deepmap_delete_graph_async(p, count, type, queue) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_ONCE, #p, p, count, type, queue)
#define deepmap_delete_finalize_graph_async(p, count, type, queue) \
    DEEPMAP_EXIT(DEEPMAP_DELETE, DEEPMAP_FINALIZE, #p, p, count, type, queue)
#define deepmap_update_device_graph_async(p, count, type, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, count, type, DEEPMAP_NULL, queue)
#define deepmap_update_self_graph_async(p, count, type, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, count, type, DEEPMAP_NULL, queue)

// Parts of a graph. `parts` points to a deepmap_parts, such as one of these three.
#define DEEPMAP_PATH(path) DEEPMAP_ONE_PART(path, DEEPMAP_ONLY)
#define DEEPMAP_ALL_BUT(path) DEEPMAP_ONE_PART(path, DEEPMAP_EXCEPT)
#define DEEPMAP_DEPTH(depth) DEEPMAP_TEMPORARY(deepmap_parts, DEEPMAP_NULL, 0, depth)
#define DEEPMAP_ONE_PART(path, choice) \
    DEEPMAP_TEMPORARY(deepmap_parts, DEEPMAP_TEMPORARY(deepmap_part, path, choice, 0, 0, DEEPMAP_NULL), 1, DEEPMAP_DEEP)
#define deepmap_update_device_parts(p, count, type, parts) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, count, type, parts, DEEPMAP_SYNC)
#define deepmap_update_self_parts(p, count, type, parts) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, count, type, parts, DEEPMAP_SYNC)
#define deepmap_update_device_parts_async(p, count, type, parts, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_DEVICE, #p, p, count, type, parts, queue)
#define deepmap_update_self_parts_async(p, count, type, parts, queue) \
    DEEPMAP_UPDATE(DEEPMAP_TO_HOST, #p, p, count, type, parts, queue)

// Structured regions. `region` points to the deepmap_region that receives the handle.
#define deepmap_begin_region(region, clause, p, count, type) \
    deepmap_call_begin_region(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, count, type), clause, region, \
                              DEEPMAP_NULL)
#define deepmap_end_region(region) \
    deepmap_call_end_region(DEEPMAP_HERE(#region, DEEPMAP_SYNC), region, DEEPMAP_COMPLETE)

// Single pointers. `location` is the address of the pointer.
#define deepmap_attach(location) deepmap_call_attach(DEEPMAP_HERE(#location, DEEPMAP_SYNC), location)
#define deepmap_detach(location) deepmap_call_detach(DEEPMAP_HERE(#location, DEEPMAP_SYNC), location, DEEPMAP_ONCE)
#define deepmap_detach_finalize(location) \
    deepmap_call_detach(DEEPMAP_HERE(#location, DEEPMAP_SYNC), location, DEEPMAP_FINALIZE)
#define deepmap_attach_async(location, queue) deepmap_call_attach(DEEPMAP_HERE(#location, queue), location)
#define deepmap_detach_async(location, queue) \
    deepmap_call_detach(DEEPMAP_HERE(#location, queue), location, DEEPMAP_ONCE)
#define deepmap_detach_finalize_async(location, queue) \
    deepmap_call_detach(DEEPMAP_HERE(#location, queue), location, DEEPMAP_FINALIZE)

// Lookups. The first three return the answer: 0 or null if the data is absent, or the call fails.
#define deepmap_is_present(p, bytes) \
    deepmap_detail_is_present(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte))
#define deepmap_deviceptr(p) deepmap_detail_translate(deepmap_call_deviceptr, DEEPMAP_HERE(#p, DEEPMAP_SYNC), p)
#define deepmap_hostptr(device) \
    deepmap_detail_translate(deepmap_call_hostptr, DEEPMAP_HERE(#device, DEEPMAP_SYNC), device)
#define deepmap_get_counts(p, bytes, counts) \
    deepmap_call_counts(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte), counts)

// The program's own memory. deepmap_malloc returns the address, or null.
#define deepmap_malloc(bytes) \
    deepmap_detail_malloc(DEEPMAP_HERE(#bytes, DEEPMAP_SYNC), DEEPMAP_COUNT(bytes))
#define deepmap_free(device) deepmap_call_free(DEEPMAP_HERE(#device, DEEPMAP_SYNC), device)
#define deepmap_map_data(p, device, bytes) \
    deepmap_call_map_data(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte), device)
#define deepmap_unmap_data(p) deepmap_call_unmap_data(DEEPMAP_HERE(#p, DEEPMAP_SYNC), p)
#define deepmap_memcpy_to_device(to, from, bytes) \
    DEEPMAP_MEMCPY(DEEPMAP_TO_DEVICE, #from, to, from, bytes, DEEPMAP_SYNC)
#define deepmap_memcpy_from_device(to, from, bytes) DEEPMAP_MEMCPY(DEEPMAP_TO_HOST, #to, to, from, bytes, DEEPMAP_SYNC)
#define deepmap_memcpy_device(to, from, bytes) DEEPMAP_MEMCPY(DEEPMAP_WITHIN_DEVICE, #to, to, from, bytes, DEEPMAP_SYNC)
#define deepmap_memcpy_to_device_async(to, from, bytes, queue) \
    DEEPMAP_MEMCPY(DEEPMAP_TO_DEVICE, #from, to, from, bytes, queue)
#define deepmap_memcpy_from_device_async(to, from, bytes, queue) \
    DEEPMAP_MEMCPY(DEEPMAP_TO_HOST, #to, to, from, bytes, queue)
#define deepmap_memcpy_device_async(to, from, bytes, queue) \
    DEEPMAP_MEMCPY(DEEPMAP_WITHIN_DEVICE, #to, to, from, bytes, queue)
#define deepmap_memcpy_d2d(to, from, bytes, to_number, from_number) \
    deepmap_call_memcpy_d2d(DEEPMAP_HERE(#to, DEEPMAP_SYNC), to, from, DEEPMAP_COUNT(bytes), to_number, from_number)
#define deepmap_pin(p, bytes) deepmap_call_pin(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte))
#define deepmap_unpin(p, bytes) \
    deepmap_call_unpin(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte))

// Managed memory. deepmap_malloc_managed returns the address, or null.
#define deepmap_malloc_managed(bytes) \
    deepmap_detail_malloc_managed(DEEPMAP_HERE(#bytes, DEEPMAP_SYNC), DEEPMAP_COUNT(bytes))
#define deepmap_free_managed(p) deepmap_call_free_managed(DEEPMAP_HERE(#p, DEEPMAP_SYNC), p)
#define deepmap_prefetch(p, bytes, direction, queue) \
    deepmap_call_prefetch(DEEPMAP_HERE(#p, queue), direction, DEEPMAP_ROOT(p, bytes, &deepmap_byte))
#define deepmap_advise_read_mostly(p, bytes) \
    deepmap_call_advise_read_mostly(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte))

// Queues. The first two take the address of a deepmap_queue. deepmap_get_stream returns the cudaStream_t.
// deepmap_async_test returns 0 while the queue is busy, 1 once it is done, and minus the status if it has failed.
#define deepmap_create_queue(queue) deepmap_call_create_queue(DEEPMAP_HERE(#queue, DEEPMAP_SYNC), queue)
#define deepmap_wrap_stream(queue, stream) deepmap_call_wrap_stream(DEEPMAP_HERE(#stream, DEEPMAP_SYNC), stream, queue)
#define deepmap_destroy_queue(queue) deepmap_call_destroy_queue(DEEPMAP_HERE(#queue, queue))
#define deepmap_get_stream(queue) deepmap_detail_stream(DEEPMAP_HERE(#queue, queue))
#define deepmap_async_test(queue) deepmap_detail_test(DEEPMAP_HERE(#queue, queue))
#define deepmap_wait(queue) deepmap_call_wait(DEEPMAP_HERE(#queue, queue))
#define deepmap_wait_all() deepmap_call_wait(DEEPMAP_HERE("", DEEPMAP_SYNC))
#define deepmap_launch(kernel, argument, queue) deepmap_call_launch(DEEPMAP_HERE(#kernel, queue), kernel, argument)

// Finding a wrong result. A `text` or `report` is the address of a `char *`, which the caller frees.
#define deepmap_observe(observation) deepmap_call_observe(DEEPMAP_HERE("", DEEPMAP_SYNC), observation)
#define deepmap_check(p, bytes) \
    deepmap_call_check(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, bytes, &deepmap_byte), DEEPMAP_NULL)
#define deepmap_check_graph(p, count, type) \
    deepmap_call_check(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, count, type), DEEPMAP_NULL)
#define deepmap_compare(p, count, type, tolerance, totals, report) \
    deepmap_call_compare(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, count, type), tolerance, totals, report)
#define deepmap_dot(p, count, type, text) \
    deepmap_call_dot(DEEPMAP_HERE(#p, DEEPMAP_SYNC), DEEPMAP_ROOT(p, count, type), text)
#define deepmap_dump(text) deepmap_call_dump(DEEPMAP_HERE("", DEEPMAP_SYNC), text)
#define deepmap_findings(text) deepmap_call_findings(DEEPMAP_HERE("", DEEPMAP_SYNC), text)

// Devices. deepmap_set_device chooses for this thread, and deepmap_configure for the process.
#define deepmap_set_device(kind, number) \
    deepmap_call_set_device(DEEPMAP_HERE(#kind, DEEPMAP_SYNC), \
                            DEEPMAP_TEMPORARY(deepmap_config, kind, number, 0, 0, 0, 0), DEEPMAP_FOR_THREAD)
#define deepmap_configure(config) \
    deepmap_call_set_device(DEEPMAP_HERE(#config, DEEPMAP_SYNC), config, DEEPMAP_FOR_PROCESS)
#define deepmap_get_device(device) deepmap_call_get_device(DEEPMAP_HERE("", DEEPMAP_SYNC), device)
#define deepmap_get_statistics(statistics) deepmap_call_statistics(DEEPMAP_HERE("", DEEPMAP_SYNC), statistics)
#define deepmap_trim() deepmap_call_trim(DEEPMAP_HERE("", DEEPMAP_SYNC))

static inline int deepmap_detail_is_present(const deepmap_call *call, const deepmap_root *root) {
    deepmap_counts counts;
    return deepmap_call_counts(call, root, &counts) == DEEPMAP_OK && counts.present;
}

static inline void *deepmap_detail_translate(deepmap_status (*translate)(const deepmap_call *, const void *, void **),
                                             const deepmap_call *call, const void *address) {
    void *answer;
    return translate(call, address, &answer) == DEEPMAP_OK ? answer : DEEPMAP_NULL;
}

static inline void *deepmap_detail_malloc(const deepmap_call *call, ptrdiff_t bytes) {
    void *address;
    return deepmap_call_malloc(call, bytes, &address) == DEEPMAP_OK ? address : DEEPMAP_NULL;
}

static inline void *deepmap_detail_malloc_managed(const deepmap_call *call, ptrdiff_t bytes) {
    void *address;
    return deepmap_call_malloc_managed(call, bytes, 1, &address) == DEEPMAP_OK ? address : DEEPMAP_NULL;
}

static inline void *deepmap_detail_stream(const deepmap_call *call) {
    void *stream;
    return deepmap_call_stream(call, &stream) == DEEPMAP_OK ? stream : DEEPMAP_NULL;
}

static inline int deepmap_detail_test(const deepmap_call *call) {
    int done;
    const deepmap_status status = deepmap_call_test(call, &done);
    return status == DEEPMAP_OK ? done : -status;
}
