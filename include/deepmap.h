// deepmap: copies object graphs between host and GPU. Programs use the macros in the second half of this file.
//
// Generated from ffi/src and ffi/header/macros.h by `UPDATE_HEADER=1 cargo test -p deepmap-ffi`.

#ifndef DEEPMAP_H
#define DEEPMAP_H

#include <stddef.h>
#include <stdint.h>

// A region ran on the CPU, in the host's own memory.
#define DEEPMAP_LOOPS_ON_HOST 0

// A region ran on a GPU.
#define DEEPMAP_LOOPS_ON_GPU 1

// A region ran on the CPU, in memory of its own.
#define DEEPMAP_LOOPS_ON_EMULATOR 2

// A failed call prints its message, or hands it to the error handler.
#define DEEPMAP_REPORT 0

// A failed call only sets `deepmap_last_error`: the caller reports it.
#define DEEPMAP_QUIET 1

// The clause that copies in at the start of a region, and out at its end.
#define DEEPMAP_COPY 0

// The clause that copies in.
#define DEEPMAP_COPYIN 1

// The clause that copies out.
#define DEEPMAP_COPYOUT 2

// The clause that gives storage, and uploads only the blocks that hold links or input.
#define DEEPMAP_CREATE 3

// The clause for data that must be present already.
#define DEEPMAP_PRESENT 4

// The clause that leaves, and copies nothing.
#define DEEPMAP_DELETE 5

// Takes one from the dynamic count, or from the count of attachments.
#define DEEPMAP_ONCE 0

// Takes all of that count.
#define DEEPMAP_FINALIZE 1

// A region ends as its clause says.
#define DEEPMAP_COMPLETE 0

// A region ends and copies nothing back.
#define DEEPMAP_ABANDON 1

// The role of a root that its caller only reads, as a `const` one in C++. Its entry holds back no other root's results.
#define DEEPMAP_CONST_ROOT 3

// The device that the variable `DEEPMAP_DEVICE` chooses.
#define DEEPMAP_DEVICE_DEFAULT 0

// A GPU, or the emulated device if no NVIDIA driver is installed.
#define DEEPMAP_DEVICE_AUTO 1

// A GPU.
#define DEEPMAP_DEVICE_CUDA 2

// An emulated device.
#define DEEPMAP_DEVICE_EMULATED 3

// As a device's number: the GPU whose context is current, else that of the MPI rank, else the first.
#define DEEPMAP_ANY_NUMBER -1

// Mirrors live where the variable `DEEPMAP_MEMORY` says.
#define DEEPMAP_MEMORY_DEFAULT 0

// Mirrors live in device memory.
#define DEEPMAP_MEMORY_DEVICE 1

// Mirrors live in managed memory.
#define DEEPMAP_MEMORY_MANAGED 2

// As a cache limit: keep no released memory.
#define DEEPMAP_NO_CACHE -1

// The device becomes this thread's, and that of every thread that has not chosen its own.
#define DEEPMAP_FOR_PROCESS 0

// The device becomes this thread's.
#define DEEPMAP_FOR_THREAD 1

// A link that is one pointer.
#define DEEPMAP_FORM_POINTER 0

// A link that is a pointer and then a count of elements in a `size_t`, as `std::span` is.
#define DEEPMAP_FORM_SLICE 1

// A link that is three pointers, as `std::vector` is: begin, end, and on the device end again for the capacity.
#define DEEPMAP_FORM_VECTOR 2

// Downloads may write the link's target.
#define DEEPMAP_TARGET_WRITABLE 0

// The target is const: downloads leave it alone, but not what its own links reach.
#define DEEPMAP_TARGET_CONST 1

// The target is as const as the element, as the contents of a `std::vector` are.
#define DEEPMAP_TARGET_CONTAINED 2

// Added to one of those: the link is the one owner of its target, as a `std::vector` or a `unique_ptr` is.
#define DEEPMAP_TARGET_OWNED 4

// Added to one of those: the target has an allocator of the program's choice, and keeps its alignment up to 4096.
#define DEEPMAP_TARGET_OWN_ALLOCATOR 8

// Data that is no number, or no known kind of one.
#define DEEPMAP_UNTYPED 0

// Signed integers.
#define DEEPMAP_SIGNED 1

// Unsigned integers.
#define DEEPMAP_UNSIGNED 2

// Floating-point numbers.
#define DEEPMAP_REAL 3

// Pairs of them.
#define DEEPMAP_COMPLEX 4

// A setting of `deepmap_observation` is left to its environment variable.
#define DEEPMAP_AS_SET 0

// The log or the checker is off.
#define DEEPMAP_OFF 1

// The log or the checker prints on stderr.
#define DEEPMAP_ON 2

// The checker also fails a call that has a finding, with `DEEPMAP_ERROR_FINDING`.
#define DEEPMAP_STRICT 3

// The description runs to find links and data. Names are not read.
#define DEEPMAP_TO_WALK 0

// It runs to follow a member path or to word an error, so names are read.
#define DEEPMAP_TO_NAME 1

// It runs to learn whether the links are still those of an earlier walk. Data need not be shown.
#define DEEPMAP_TO_COMPARE 2

// A flag of a type. Described types are the same if their name, size, alignment, callback and context are. With this
// flag the first three decide, and the first callback to be used serves them all. Plain types never need it.
#define DEEPMAP_SAME_BY_NAME 1

// A flag of a type: it is plain, and its callback only gives names to its members, for paths and messages.
#define DEEPMAP_NAMES_ONLY 2

// From the host to the device.
#define DEEPMAP_TO_DEVICE 0

// From the device to the host.
#define DEEPMAP_TO_HOST 1

// From the device to the device, for `deepmap_call_memcpy`.
#define DEEPMAP_WITHIN_DEVICE 2

// An update takes the chosen parts, and all that they reach.
#define DEEPMAP_DEEP 0

// An update takes their own bytes, and nothing that they point to.
#define DEEPMAP_SHALLOW 1

// An update takes only links, their lengths, and blocks that they newly reach: the update for a buffer swap.
#define DEEPMAP_LINKS 2

// As `DEEPMAP_LINKS`, and it may drop blocks whose values are newer on the device.
#define DEEPMAP_LINKS_DISCARD 3

// The part is taken. The first part that is taken narrows the whole graph down to itself.
#define DEEPMAP_ONLY 0

// The part is left out.
#define DEEPMAP_EXCEPT 1

// A strided section of the array at the path is taken.
#define DEEPMAP_SECTION 2

// The member travels both ways. A role applies to all that its member holds and reaches.
#define DEEPMAP_NORMAL 0

// The member goes to the device, and never back.
#define DEEPMAP_INPUT 1

// The member has device storage, and travels neither way.
#define DEEPMAP_SCRATCH 2

// Receives the members of one element, during one run of its description.
//
// A `field` is an address inside the element. A null `name` adds to the member that is entered, and takes
// `DEEPMAP_NORMAL`. Bytes that nothing shows go up with the element and never come back. A mistake makes the
// operation fail with `DEEPMAP_ERROR_DESCRIPTION`.
typedef struct deepmap_visitor deepmap_visitor;

// `DEEPMAP_OK`, or a `DEEPMAP_ERROR_` code.
typedef int deepmap_status;

// A stream that calls can be ordered on. An upload on a queue is done with the host when it returns, and a download
// reaches the host when the queue is waited for.
typedef int64_t deepmap_queue;

// Where a call is made, and on which queue. A null descriptor is one of zeros. The strings are copied.
typedef struct deepmap_call {
    // The expression that names the data, or null. A leading & is dropped.
    const char *name;
    // The source file, or null.
    const char *file;
    // The line in it.
    int line;
    // `DEEPMAP_REPORT` or `DEEPMAP_QUIET`.
    int reporting;
    // The queue, whose device is then used. With `DEEPMAP_SYNC` the call blocks, on the thread's current device.
    deepmap_queue queue;
} deepmap_call;

// The routines of an OpenACC or OpenMP runtime, which act on the calling thread's device and may not call deepmap. In
// a file compiled without directives they are all null. Otherwise only the last two may be.
typedef struct deepmap_runtime {
    // "OpenACC" or "OpenMP".
    const char *name;
    // How many GPUs it can use.
    int (*device_count)(void);
    // The GPU that regions go to, or -1. It starts nothing.
    int (*device)(void);
    // Starts a GPU, and sends regions to it.
    void (*start)(int device);
    // Runs a region, and returns a `DEEPMAP_LOOPS_`.
    int (*probe)(void);
    // Waits for its asynchronous work.
    void (*wait)(void);
    // Whether it has a mapping for one byte.
    int (*is_present)(void *host);
    // Makes `device` its copy of `host`, and returns 0 if that worked.
    int (*map)(void *host, void *device, size_t bytes);
    // Undoes `map`.
    void (*unmap)(void *host);
    // Counts an attachment of a mapped pointer to its mapped target.
    void (*attach)(void *location);
    // Takes the place of `unmap` for data in which pointers may have been attached.
    void (*unmap_holder)(void *host);
} deepmap_runtime;

// Shows the members of `element` with the `deepmap_show_` functions. It runs on several threads at once, and must not
// change the element, call other deepmap functions, throw or jump out.
typedef void (*deepmap_describe)(struct deepmap_visitor *visitor, const void *element, void *context);

// A type. deepmap copies it on first use and writes `resolved`, so it cannot be const, and later changes have no
// effect. It may be a temporary, though each first use takes a lock.
typedef struct deepmap_type {
    // The name for messages.
    const char *name;
    // The size of an element.
    size_t size;
    // Its alignment.
    size_t alignment;
    // Null for a plain type: one with no pointers, all of whose bytes are data.
    deepmap_describe describe;
    // Given to `describe`, whenever data of this type is mapped, updated or copied back.
    void *context;
    // 0, or any of `DEEPMAP_SAME_BY_NAME` and `DEEPMAP_NAMES_ONLY`.
    int flags;
    // deepmap's own. It starts as null.
    void *resolved;
} deepmap_type;

// An array in host memory, with all that it links to. A null or empty one is allowed, and maps nothing.
typedef struct deepmap_root {
    // The first element.
    const void *address;
    // The number of elements.
    ptrdiff_t count;
    // Their type. That of a flat range is the plain "byte".
    struct deepmap_type *type;
    // `DEEPMAP_NORMAL`, `DEEPMAP_CONST_ROOT`, or `DEEPMAP_INPUT` if nothing may be copied back.
    int role;
} deepmap_root;

// A structured region. It is never 0.
typedef int64_t deepmap_region;

// The counts of a block. Both are 0 for one that only links keep on the device.
typedef struct deepmap_counts {
    // Open regions.
    size_t structured;
    // Calls not yet undone.
    size_t dynamic;
    // 1 if the root's own bytes all lie in one block on the device, else 0.
    int present;
} deepmap_counts;

// Which device to use, and how. A setting of 0 is left to the environment or the default. Any other must be given
// before the device's first use, or agree with what it was then.
typedef struct deepmap_config {
    // A `DEEPMAP_DEVICE_`.
    int kind;
    // The number of a GPU or an emulated device, or `DEEPMAP_ANY_NUMBER`. The other kinds ignore it.
    int number;
    // A `DEEPMAP_MEMORY_`.
    int memory;
    // The most workers to use.
    int threads;
    // The most bytes of released device memory to keep for reuse, or `DEEPMAP_NO_CACHE`.
    ptrdiff_t cache_limit;
    // The size of each chunk of pinned staging memory.
    ptrdiff_t chunk_bytes;
} deepmap_config;

// A device that is in use.
typedef struct deepmap_device {
    // `DEEPMAP_DEVICE_CUDA` or `DEEPMAP_DEVICE_EMULATED`.
    int kind;
    // Its number.
    int number;
    // Its name, such as "NVIDIA H100 80GB HBM3". It stays valid.
    const char *name;
} deepmap_device;

// What a device holds now, and what it has done since it was opened.
typedef struct deepmap_statistics {
    // Blocks on the device.
    size_t blocks;
    // Device memory in use, padding included.
    size_t live_bytes;
    // Device memory kept for reuse.
    size_t cached_bytes;
    // The most that `live_bytes` has been.
    size_t peak_live_bytes;
    // Managed memory that the program has allocated through deepmap and not freed.
    size_t managed_bytes;
    // Managed memory that the program has freed, kept for reuse.
    size_t cached_managed_bytes;
    // Pinned host memory in the staging ring.
    size_t staging_bytes;
    // Host memory that the present table uses.
    size_t bookkeeping_bytes;
    // Allocations asked of the driver.
    size_t driver_allocations;
    // Copies asked of the driver.
    size_t driver_copies;
    // Prefetches of managed memory asked of the driver.
    size_t prefetches;
    // Bytes sent to the device.
    size_t bytes_up;
    // Bytes brought to the host.
    size_t bytes_down;
} deepmap_statistics;

// A pointer or container that keeps its target on the device.
typedef struct deepmap_link {
    // Where it lies in the element.
    const void *field;
    // The target's lowest address. A null or empty target is null on the device.
    const void *target;
    // The number of elements in the target.
    ptrdiff_t count;
    // Their type.
    struct deepmap_type *type;
    // How many bytes past `target` the pointer points, as one to a second base class does.
    ptrdiff_t displacement;
    // The length or bounds that belong to the link, as for `deepmap_show_length`, or null.
    const void *length;
    // Their size.
    size_t length_bytes;
    // A `DEEPMAP_FORM_`.
    int form;
    // A `DEEPMAP_TARGET_`.
    int access;
} deepmap_link;

// The number of elements in the row `row`, from 0.
typedef ptrdiff_t (*deepmap_row_length)(const void *context, ptrdiff_t row);

// What `DEEPMAP_LOG`, `DEEPMAP_CHECK` and `DEEPMAP_TRACE` set.
typedef struct deepmap_observation {
    // `DEEPMAP_AS_SET`, `DEEPMAP_OFF` or `DEEPMAP_ON`.
    int log;
    // Those, or `DEEPMAP_STRICT`.
    int check;
    // The trace's file, in whose name %r stands for the MPI rank. Null leaves it as set, and "" switches it off.
    const char *trace;
} deepmap_observation;

// One dimension of a strided section.
typedef struct deepmap_dimension {
    // How many positions it has.
    ptrdiff_t count;
    // The distance between them, in elements of the array.
    ptrdiff_t stride;
} deepmap_dimension;

// One part of a graph.
typedef struct deepmap_part {
    // A member path, such as "dt", "blocks[3].u", "blocks.u[10..20]" or "u[0..100:4]". "" is the root.
    const char *path;
    // `DEEPMAP_ONLY`, `DEEPMAP_EXCEPT` or `DEEPMAP_SECTION`.
    int choice;
    // The number of a section's dimensions.
    int rank;
    // The index of a section's first element, from 0.
    ptrdiff_t first;
    // A section's dimensions.
    const struct deepmap_dimension *dimensions;
} deepmap_part;

// What an update takes. Null, or all zeros, is the whole graph.
typedef struct deepmap_parts {
    // The parts.
    const struct deepmap_part *list;
    // How many there are.
    ptrdiff_t count;
    // `DEEPMAP_DEEP`, `DEEPMAP_SHALLOW`, `DEEPMAP_LINKS` or `DEEPMAP_LINKS_DISCARD`.
    int depth;
} deepmap_parts;

// How far a device's number may be from the host's. Two numbers agree if they meet any one of the three.
typedef struct deepmap_tolerance {
    // The largest difference.
    double absolute;
    // The largest difference as a share of the host's magnitude.
    double relative;
    // The most steps from one floating-point number to the next.
    uint64_t ulps;
} deepmap_tolerance;

// The totals of a comparison.
typedef struct deepmap_comparison {
    // How many values were compared.
    size_t values;
    // How many of them are not within the tolerance.
    size_t differing;
    // How many of those lie in fields whose two sides hold the same values in another order.
    size_t reordered;
} deepmap_comparison;

// A kernel for the emulated device. It may follow device pointers, and must not call deepmap, throw or jump out.
typedef void (*deepmap_kernel)(void *argument);

// Receives a failed call's status and message, on the thread that made it. It may call deepmap, or end the program,
// but must not throw or jump out.
typedef void (*deepmap_error_handler)(deepmap_status status, const char *message, void *context);

// No queue: the call comes after all work on the device, and is complete on return.
#define DEEPMAP_SYNC 0

// The call succeeded.
#define DEEPMAP_OK 0

// An argument makes no sense, or a handle is stale.
#define DEEPMAP_ERROR_INVALID_ARGUMENT 1

// The data is not on the device.
#define DEEPMAP_ERROR_NOT_PRESENT 2

// A range lies partly inside a present block.
#define DEEPMAP_ERROR_OVERLAP 3

// The host changed a link and has not sent it.
#define DEEPMAP_ERROR_UNSENT 4

// A links update would drop values that may be newer on the device.
#define DEEPMAP_ERROR_WOULD_DISCARD 5

// A kernel changed a link or its length.
#define DEEPMAP_ERROR_LINK_CHANGED 6

// A kernel changed bytes that the description leaves out, or the host changed a pointer among those it declares plain.
#define DEEPMAP_ERROR_UNNAMED_BYTES 7

// A kernel left a value that the host's type cannot hold.
#define DEEPMAP_ERROR_INVALID_VALUE 8

// A view points just past a block, and does not name its owner.
#define DEEPMAP_ERROR_AMBIGUOUS_VIEW 9

// A description refused an object, or is wrong.
#define DEEPMAP_ERROR_DESCRIPTION 10

// A part of the graph is locked.
#define DEEPMAP_ERROR_UNAVAILABLE 11

// The job is past one of the documented limits.
#define DEEPMAP_ERROR_LIMIT 12

// A description called deepmap.
#define DEEPMAP_ERROR_REENTERED 13

// Device memory or pinned host memory ran out.
#define DEEPMAP_ERROR_OUT_OF_MEMORY 14

// The driver reported an error.
#define DEEPMAP_ERROR_DEVICE 15

// No device could be opened.
#define DEEPMAP_ERROR_NO_DEVICE 16

// A bug in deepmap.
#define DEEPMAP_ERROR_INTERNAL 17

// The checker is strict, and has found something.
#define DEEPMAP_ERROR_FINDING 18

// A link leads to host memory that cannot be read. Only the checker looks at small arrays.
#define DEEPMAP_ERROR_UNREADABLE 19

// The process is a forked child that cannot use what it has inherited.
#define DEEPMAP_ERROR_FORKED 20

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Joins the call's device to a directive runtime, or if it is joined already, probes where this runtime's loops run.
// After a failure, every call on that device that could move data fails too.
deepmap_status deepmap_call_use_runtime(const struct deepmap_call *call, const struct deepmap_runtime *runtime);

// Checks that a region which ran at `place`, a `DEEPMAP_LOOPS_`, ran where those of the set-up do.
deepmap_status deepmap_call_check_loops(const struct deepmap_call *call, int place);

// Adds one to the dynamic count of `root`, and maps what is missing. `clause` is `DEEPMAP_COPYIN`, `DEEPMAP_CREATE` or
// `DEEPMAP_PRESENT`. `device` receives the root's device address, unless it is null.
deepmap_status deepmap_call_enter(const struct deepmap_call *call,
                                  const struct deepmap_root *root,
                                  int clause,
                                  void **device);

// Takes from the dynamic count of `root`, and unmaps what nothing keeps any more. `clause` is `DEEPMAP_COPYOUT` or
// `DEEPMAP_DELETE`, and `release` is `DEEPMAP_ONCE` or `DEEPMAP_FINALIZE`.
deepmap_status deepmap_call_exit(const struct deepmap_call *call,
                                 const struct deepmap_root *root,
                                 int clause,
                                 int release);

// Starts a structured region, with any clause but `DEEPMAP_DELETE`. `device` is as for `deepmap_call_enter`.
deepmap_status deepmap_call_begin_region(const struct deepmap_call *call,
                                         const struct deepmap_root *root,
                                         int clause,
                                         deepmap_region *region,
                                         void **device);

// Ends a region, with `DEEPMAP_COMPLETE` or `DEEPMAP_ABANDON`. It always blocks, and the region ends even if its data
// cannot be copied back.
deepmap_status deepmap_call_end_region(const struct deepmap_call *call, deepmap_region region, int ending);

// Points the device's copy of the pointer at `location` to the device's copy of its target.
deepmap_status deepmap_call_attach(const struct deepmap_call *call, const void *location);

// Undoes one attach with `DEEPMAP_ONCE`, or all with `DEEPMAP_FINALIZE`.
deepmap_status deepmap_call_detach(const struct deepmap_call *call, const void *location, int release);

// Whether `root` is present, and the counts of the block that holds it.
deepmap_status deepmap_call_counts(const struct deepmap_call *call,
                                   const struct deepmap_root *root,
                                   struct deepmap_counts *counts);

// The device address of any mapped byte. For one that is not mapped, it succeeds and gives null. The checker
// takes this call to mean that a kernel is about to use the data.
deepmap_status deepmap_call_deviceptr(const struct deepmap_call *call, const void *host, void **device);

// As `deepmap_call_deviceptr`, for an object of `bytes` bytes. One that is only partly mapped is an error.
deepmap_status deepmap_call_locate(const struct deepmap_call *call, const void *host, ptrdiff_t bytes, void **device);

// The inverse of `deepmap_call_deviceptr`.
deepmap_status deepmap_call_hostptr(const struct deepmap_call *call, const void *device, void **host);

// Opens a device and makes it current, `DEEPMAP_FOR_PROCESS` or `DEEPMAP_FOR_THREAD`. Each device has its own mapped
// data, which stays while another is current. A null `config` is one of zeros.
deepmap_status deepmap_call_set_device(const struct deepmap_call *call, const struct deepmap_config *config, int scope);

// The device that the call uses.
deepmap_status deepmap_call_get_device(const struct deepmap_call *call, struct deepmap_device *device);

// The statistics of the call's device.
deepmap_status deepmap_call_statistics(const struct deepmap_call *call, struct deepmap_statistics *statistics);

// Gives cached device and managed memory, idle staging and spare bookkeeping back.
deepmap_status deepmap_call_trim(const struct deepmap_call *call);

// The pointer at `field` leads to `count` elements of `type`. `length` is as for `deepmap_show_length`, or null.
void deepmap_show_array(struct deepmap_visitor *visitor,
                        const char *name,
                        int role,
                        const void *field,
                        ptrdiff_t count,
                        struct deepmap_type *type,
                        const void *length,
                        size_t length_bytes);

// Any link.
void deepmap_show_link(struct deepmap_visitor *visitor, const char *name, int role, const struct deepmap_link *link);

// A link to a table of `table->count` pointers, each to a row of elements of `table->type`. If `length_of` is null,
// every row has `row_length` elements: 1 for an array of pointers to single objects.
void deepmap_show_rows(struct deepmap_visitor *visitor,
                       const char *name,
                       int role,
                       const struct deepmap_link *table,
                       ptrdiff_t row_length,
                       deepmap_row_length length_of,
                       const void *context);

// A length, bounds or strides that belong to the link called `name`. They travel with it, and a kernel may not change
// them. If `field` lies outside the element, this does nothing.
void deepmap_show_length(struct deepmap_visitor *visitor, const char *name, const void *field, size_t bytes);

// The pointer at `field` owns nothing, and is null on the device while its target is not mapped. `owner` is null, or
// any address inside the block that it points into: a view that may point one past the end needs that.
void deepmap_show_view(struct deepmap_visitor *visitor, const char *name, const void *field, const void *owner);

// The eight bytes at `field` hold `value` on the device and never come back: a vtable pointer, for one.
void deepmap_show_constant(struct deepmap_visitor *visitor, const char *name, const void *field, uint64_t value);

// A tag that decides which links the bytes at `extent` hold, as for a union. A kernel may not change it. When the host
// does, all of the extent goes up with it.
void deepmap_show_variant(struct deepmap_visitor *visitor,
                          const char *name,
                          const void *tag,
                          size_t tag_bytes,
                          const void *extent,
                          size_t extent_bytes);

// Allocates device memory from the pool, aligned to 256. For 0 bytes it gives null.
deepmap_status deepmap_call_malloc(const struct deepmap_call *call, ptrdiff_t bytes, void **device);

// Frees what `deepmap_call_malloc` gave.
deepmap_status deepmap_call_free(const struct deepmap_call *call, void *device);

// Copies bytes as they are: `DEEPMAP_TO_DEVICE`, `DEEPMAP_TO_HOST` or `DEEPMAP_WITHIN_DEVICE`.
deepmap_status deepmap_call_memcpy(const struct deepmap_call *call,
                                   int direction,
                                   void *destination,
                                   const void *source,
                                   ptrdiff_t bytes);

// Copies one device's copy of the host's `source` to another's of the host's `destination`. Both are present and plain.
// The numbers are those of devices of the call's kind, and may be equal. It always blocks.
deepmap_status deepmap_call_memcpy_d2d(const struct deepmap_call *call,
                                       const void *destination,
                                       const void *source,
                                       ptrdiff_t bytes,
                                       int destination_number,
                                       int source_number);

// Makes the program's own device memory the copy of a plain `root`, until `deepmap_call_unmap_data`.
deepmap_status deepmap_call_map_data(const struct deepmap_call *call, const struct deepmap_root *root, void *device);

// Undoes `deepmap_call_map_data`. It neither copies nor frees.
deepmap_status deepmap_call_unmap_data(const struct deepmap_call *call, const void *host);

// Pins the root's own bytes in place, so that blocking calls copy them at the link's speed. Unpin before freeing.
deepmap_status deepmap_call_pin(const struct deepmap_call *call, const struct deepmap_root *root);

// Undoes `deepmap_call_pin` of the same root.
deepmap_status deepmap_call_unpin(const struct deepmap_call *call, const struct deepmap_root *root);

// Allocates managed memory, which host and device share, aligned to at least 16. For 0 bytes it gives null.
deepmap_status deepmap_call_malloc_managed(const struct deepmap_call *call,
                                           ptrdiff_t bytes,
                                           ptrdiff_t alignment,
                                           void **host);

// Frees what `deepmap_call_malloc_managed` gave on the same device.
deepmap_status deepmap_call_free_managed(const struct deepmap_call *call, void *host);

// Moves the root's own bytes `DEEPMAP_TO_DEVICE` or `DEEPMAP_TO_HOST`. They must lie in one managed allocation.
deepmap_status deepmap_call_prefetch(const struct deepmap_call *call, int direction, const struct deepmap_root *root);

// Lets host and device each keep a copy of the root's own bytes until one writes. They must be managed memory.
deepmap_status deepmap_call_advise_read_mostly(const struct deepmap_call *call, const struct deepmap_root *root);

// Plain data that is one number of `size` bytes, or an array of them. `kind` is `DEEPMAP_REAL` or the like.
void deepmap_show_numbers(struct deepmap_visitor *visitor,
                          const char *name,
                          int role,
                          const void *field,
                          size_t bytes,
                          int kind,
                          size_t size);

// Sets the log, the checker and the trace for the whole process. It must come before the first use of a device.
deepmap_status deepmap_call_observe(const struct deepmap_call *call, const struct deepmap_observation *observation);

// Whether the checker is on. It is 0 until a device has been used.
int deepmap_is_checking(void);

// Says that a kernel is about to use these `parts` of `root`, or with null all of it. With the checker off, it does
// nothing.
deepmap_status deepmap_call_check(const struct deepmap_call *call,
                                  const struct deepmap_root *root,
                                  const struct deepmap_parts *parts);

// Compares the host's values with the device's, and changes neither. A null `tolerance` asks for equal numbers. Unless
// `report` is null, it receives a line for each field, which the caller frees.
deepmap_status deepmap_call_compare(const struct deepmap_call *call,
                                    const struct deepmap_root *root,
                                    const struct deepmap_tolerance *tolerance,
                                    struct deepmap_comparison *totals,
                                    char **report);

// The mapped graph of `root` in Graphviz's DOT, as a text that the caller frees.
deepmap_status deepmap_call_dot(const struct deepmap_call *call, const struct deepmap_root *root, char **text);

// The present table, with a line for each entry, as a text that the caller frees.
deepmap_status deepmap_call_dump(const struct deepmap_call *call, char **text);

// What the checker has found on the call's device, with a line for each finding, as a text that the caller frees.
deepmap_status deepmap_call_findings(const struct deepmap_call *call, char **text);

// Null, or `bytes` bytes that stand for the `object` that is being described. The caller zeroes those that are padding.
// deepmap only asks on a description's first run.
void *deepmap_padding_mask(struct deepmap_visitor *visitor, const void *object, size_t bytes);

// Why the description runs: `DEEPMAP_TO_WALK`, `DEEPMAP_TO_NAME` or `DEEPMAP_TO_COMPARE`. It may show the same for all.
int deepmap_purpose(struct deepmap_visitor *visitor);

// Stands in for the link or length at `field`, with `DEEPMAP_TO_COMPARE` only. One of the three words must differ
// whenever the member does.
void deepmap_show_fingerprint(struct deepmap_visitor *visitor,
                              const void *field,
                              size_t first,
                              size_t second,
                              size_t third);

// Makes a queue with a stream of its own, which does not wait for the default stream.
deepmap_status deepmap_call_create_queue(const struct deepmap_call *call, deepmap_queue *queue);

// Makes a queue on a `cudaStream_t` of the device, which must outlive it. Null is the legacy default stream, whatever
// the program was compiled with; `cudaStreamLegacy` and `cudaStreamPerThread` work too.
deepmap_status deepmap_call_wrap_stream(const struct deepmap_call *call, void *stream, deepmap_queue *queue);

// Waits for the call's queue, and destroys it. It only fails if a download cannot be delivered: that is then given up,
// and its data stays mapped. A wrapped stream is left as it is.
deepmap_status deepmap_call_destroy_queue(const struct deepmap_call *call);

// The `cudaStream_t` of the call's queue.
deepmap_status deepmap_call_stream(const struct deepmap_call *call, void **stream);

// Waits for the call's queue, or with none for the whole device, and brings queued downloads to the host.
deepmap_status deepmap_call_wait(const struct deepmap_call *call);

// If all work on the call's queue is done, does what `deepmap_call_wait` does and gives 1. Else it gives 0 at once.
deepmap_status deepmap_call_test(const struct deepmap_call *call, int *done);

// Enqueues `kernel` on the call's queue, or with none on the default stream. The device must be the emulated one. The
// kernel runs when something waits for it, so `argument` must stay valid until then.
deepmap_status deepmap_call_launch(const struct deepmap_call *call, deepmap_kernel kernel, void *argument);

// The message of this thread's latest failed call, or "". The next failure on this thread overwrites it.
const char *deepmap_last_error(void);

// The member that `deepmap_last_error` is about, as in "mesh.blocks[3].u", or "".
const char *deepmap_last_error_path(void);

// Sets what failed calls do with their message, in all threads. With null, the default, they print it on stderr.
void deepmap_set_error_handler(deepmap_error_handler handler, void *context);

// Updates the same `parts` of each root, `DEEPMAP_TO_DEVICE` or `DEEPMAP_TO_HOST`. A root may be any object or range
// inside mapped data.
deepmap_status deepmap_call_update(const struct deepmap_call *call,
                                   int direction,
                                   const struct deepmap_root *roots,
                                   ptrdiff_t root_count,
                                   const struct deepmap_parts *parts);

// Plain data.
void deepmap_show_data(struct deepmap_visitor *visitor, const char *name, int role, const void *field, size_t bytes);

// Host-only bytes. They are zero on the device and never come back.
void deepmap_show_skip(struct deepmap_visitor *visitor, const char *name, const void *field, size_t bytes);

// Declares plain all bytes that are not otherwise shown: those of the member that is entered, or else the element's.
// A download is refused if it would undo the host's change to a pointer among them.
void deepmap_show_rest_is_plain(struct deepmap_visitor *visitor);

// For a binding that joins data itself: says that the data which it shows here stands for all that is not otherwise
// shown, as in `deepmap_show_rest_is_plain`. For `DEEPMAP_TO_NAME`, that data must be exactly these bytes.
void deepmap_show_rest(struct deepmap_visitor *visitor, const void *field, size_t bytes);

// An object of `type` inside the element.
void deepmap_show_object(struct deepmap_visitor *visitor,
                         const char *name,
                         int role,
                         const void *field,
                         struct deepmap_type *type);

// An array of `count` objects of `type` inside the element.
void deepmap_show_inline_array(struct deepmap_visitor *visitor,
                               const char *name,
                               int role,
                               const void *field,
                               ptrdiff_t count,
                               struct deepmap_type *type);

// Starts a member: what is shown until `deepmap_show_leave` belongs to it. A base class is one with a null name.
void deepmap_show_enter(struct deepmap_visitor *visitor, const char *name, int role, const void *field, size_t bytes);

// Starts a member with no name, as `deepmap_show_enter` does. Each array that it reaches, at any depth, starts at a
// multiple of `alignment` on the device: a power of two up to 32768.
void deepmap_show_enter_aligned(struct deepmap_visitor *visitor, size_t alignment, const void *field, size_t bytes);

// Says that the member that is entered is an inline array with elements of `stride` bytes, so that paths can index it.
void deepmap_show_stride(struct deepmap_visitor *visitor, size_t stride);

// Starts the element `index`, from 0, of the inline array that is entered.
void deepmap_show_enter_index(struct deepmap_visitor *visitor, ptrdiff_t index, const void *field, size_t bytes);

// Ends what was entered last.
void deepmap_show_leave(struct deepmap_visitor *visitor);

// Refuses the element. The operation changes nothing and reports "PATH cannot be mapped: REASON", with the path of the
// member at `field`. That may be null.
void deepmap_show_failure(struct deepmap_visitor *visitor, const void *field, const char *reason);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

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

#endif  // DEEPMAP_H
