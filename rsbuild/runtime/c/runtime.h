/* The runtime's own types. The build writes rsbuild.h and abi.h, with all that it shares, from rsbuild/model/abi. */
#include "system.h"

#include "rsbuild.h"

/* Gives a function the mangled name by which scripts import it. */
#define EXPORT(result, mangled, ...) result mangled(__VA_ARGS__)
#define ALIAS(mangled, original) extern __typeof__(original) mangled __attribute__((alias(#original)));

/* Marks an entry point that only standalone libraries have. */
#ifndef C_API
#define C_API
#endif

/* For a helper with many callers. Copies of it would gain them little, and every app would compile and ship those. */
#define ONE_COPY static __attribute__((noinline))

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define TAKE(place) __atomic_exchange_n(&(place), NULL, __ATOMIC_SEQ_CST)
#define SWAP_IF(place, expected, value) __sync_bool_compare_and_swap(&(place), expected, value)
/* Another thread may fork at any moment. This keeps the stores before it and after it in order for the child. */
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))

enum { MAX_THREADS = 64, CACHE_LINE = 64 };

/* ---- Objects ---- */

/* How every object begins. */
struct object {
    uint32_t references, kind;
    struct instance *owner;
    struct object *next, **link; /* in the owner's list */
    uint32_t id;                 /* by which Java knows it, or 0 */
    bool shareable;
    bool is_suspect, is_reached; /* these and the rest are for Java; see holdings.c and rings.c */
    uint32_t inner_references;
    struct object *next_reached;
};

/* Runs the work-groups with the numbers from `first` up to `end`. See rsbuild/compiler/workgroup/entry.py. */
struct group_launch;
typedef uint64_t group_function(const struct group_launch *launch, void *const *arguments, char *scratch,
                                uint32_t first, uint32_t end);

/* Handles, elements, types, allocations and samplers; a script's tables; and what kernels receive. */
#include "abi.h"

typedef struct handle handle;

/* On 32-bit targets a handle is one word, which functions return in a register. */
#if __SIZEOF_POINTER__ == 8
typedef handle returned_handle;
#define RETURNED(pointer) ((handle){.object = (pointer)})
#else
typedef void *returned_handle;
#define RETURNED(pointer) (pointer)
#endif

/* ---- Instances ---- */

/* A launch of another library's script, from when it is asked for until it returns. See turns.c. */
struct errand {
    struct errand **destination; /* where that library keeps its own errand */
    thread_t caller;             /* to put back afterwards */
    bool queued;                 /* holds errand_mutex */
};

/* What rsForEach asks of a script, which may be another library's. */
struct request {
    uint32_t slot;
    const rsbuild_buffer *const *buffers;
    const void *user_data;
    size_t user_data_size;
    const rsbuild_range *range;
};

/* A script that has instances. Its variables have one place, which they take in turns. */
struct program {
    const struct script *script;
    struct instance *resident; /* whose variables are in place */
    uint32_t instances;
    uint32_t needed_by; /* the number of the last launch during which it ran */
    struct handle_place *handle_places; /* only for Java */
    struct program *next;
    char initial_data[];
};

struct instance {
    struct object object;
    rsbuild_status (*serve)(struct instance *, const rsbuild_buffer *in, const rsbuild_buffer *out, struct request,
                            struct errand *);
    const struct script *script; /* NULL once destroyed */
    struct program *program;
    char *saved;                 /* the script's variables, while another instance's are in place */
    struct allocation **bound;   /* by variable */
    bool *slow;                  /* by kernel, then by reduction: was the last launch worth sharing out? */
    mutex_t objects_mutex;
    struct object *objects;
    uint32_t threads, random;
    uint32_t known_moves; /* library.moves, when its pointers were last bound */
    int64_t last_dt;
    struct tm *(*local_time)(const long *seconds, struct tm *local); /* NULL for the system's own zone */
    char *time_zone;
    rsbuild_message_handler *on_message;
    void *user;
    rsbuild_status status; /* of the call in progress */
    const char *problem;
};

/* What the runtime for Java adds to the one that all libraries have. */
struct extension {
    bool (*take_reference)(struct object *);             /* true if it will release the reference itself */
    void (*note_handle)(void *place);                    /* before a script sets one */
    void (*forget_program)(struct program *);            /* when its last instance ends */
    void (*exchange)(struct allocation *, bool sending); /* with a Surface */
};

/* Marks all that the runtime writes to. Its own section keeps it apart from the script's variables. */
#define RUNTIME_STATE __attribute__((section("rsbuild_state")))

/* What all the scripts of one library share: one for a standalone library, several for a bundle or for Java. */
static struct {
    mutex_t mutex, callback_mutex, sharing_mutex, errand_mutex;
    thread_t caller, in_callback, borrower;
    int process, known_clock; /* by which a fork is noticed */
    struct errand *errand;
    struct program *programs;
    const struct extension *java;  /* NULL in a standalone library */
    struct instance *current;      /* that the call in progress is for */
    struct instance *owner;        /* of every object, if they outlive scripts; otherwise each instance owns its own */
    struct instance *unreferenced; /* scripts that nothing holds any more, to finish when the call is over */
    uint32_t instances;
    uint32_t launches, moves; /* count the outermost launches, and the times that an allocation's cells have moved */
    size_t live_bytes;
    bool in_kernel, on_one_thread;
} library RUNTIME_STATE;

/* Records why the call in progress fails, unless it has a reason already. */
static bool fail_first(rsbuild_status status, const char *problem) {
    bool is_first = SWAP_IF(library.current->status, RSBUILD_OK, status);
    if (is_first) STORE(library.current->problem, problem);
    return is_first;
}

/* A function with another type of result fails by `return fail(...), NULL;`, which gives what follows the comma. */
static rsbuild_status fail(rsbuild_status status, const char *problem) {
    fail_first(status, problem);
    return status;
}

static void count_bytes(ptrdiff_t change) { __atomic_add_fetch(&library.live_bytes, change, __ATOMIC_RELAXED); }

static rsbuild_status out_of_memory(void) { return fail(RSBUILD_ERROR_MEMORY, "out of memory"); }

/* Zeroed, and aligned for any type of a script's. */
static void *aligned_block(size_t size) {
    void *block;
    return posix_memalign(&block, CACHE_LINE, MAX(size, 1)) ? NULL : memset(block, 0, size);
}

static int64_t uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.seconds * INT64_C(1000000000) + now.nanoseconds;
}

/* For a timed wait, of less than a second. */
static struct timespec deadline_in(long nanoseconds) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.nanoseconds += nanoseconds;
    if (time.nanoseconds >= 1000000000) {
        time.seconds++;
        time.nanoseconds -= 1000000000;
    }
    return time;
}

/* Brackets a call to the application's code, so that such calls come one at a time and cannot re-enter. */
static void begin_callback(void) {
    pthread_mutex_lock(&library.callback_mutex);
    STORE(library.in_callback, pthread_self());
}

static void end_callback(void) {
    STORE(library.in_callback, 0);
    pthread_mutex_unlock(&library.callback_mutex);
}
