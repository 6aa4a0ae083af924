/* Every native method works between begin() and end(), which throws if anything has failed meanwhile. */

#define EXCEPTION(name) "androidx/renderscript/RS" name "Exception"

enum { MAX_PROBLEM_SIZE = 512 };

/* Stands for the application. It owns every object, so that objects outlive the script that made them, and it records
 * the failures of calls that are for no script. */
static struct instance application;

static const struct extension JAVA;
static const char LOST[] = "an allocation's bitmap has been recycled, or an adapter's allocation has been resized";

ONE_COPY void begin(void) {
    lock();
    library.java = &JAVA;
    if (!library.owner) { /* so the pool outlasts each script */
        library.owner = &application;
        library.instances++;
    }
    library.current = &application;
    application.status = RSBUILD_OK;
}

/* Returns the script, with its variables in place, or NULL after a failure. */
ONE_COPY struct instance *begin_for(uint32_t id) {
    begin();
    struct instance *instance = object_of(id, SCRIPT);
    if (instance) {
        begin_call(instance);
        instance->threads = application.threads;
    }
    return instance;
}

static bool failed(void) { return library.current->status; }

static const char *exception_for(rsbuild_status status, const char *problem) {
    if (problem == DEAD_ID || problem == LOST) return EXCEPTION("InvalidState");
    if (status == RSBUILD_ERROR_MEMORY) return EXCEPTION("Driver");
    return status < RSBUILD_ERROR_MEMORY ? EXCEPTION("IllegalArgument") : EXCEPTION("Runtime");
}

static void free_garbage(void) {
    for (free_dead_rings(); library.unreferenced; free_dead_rings()) {
        struct instance *instance = library.unreferenced;
        library.unreferenced = (struct instance *)instance->object.next;
        begin_call(retain(instance));
        finish_current();
        library.current = &application;
    }
}

static void end(JNIEnv *env) {
    end_walk(); /* which a failure may have cut short */
    store_written_window();
    rsbuild_status status = library.current->status;
    const char *exception = status ? exception_for(status, library.current->problem) : NULL;
    char problem[MAX_PROBLEM_SIZE];
    if (status) snprintf(problem, sizeof problem, "%s", library.current->problem);
    library.current = &application;
    free_garbage();
    if ((locked_loans || ended_loans) && !exception_is_pending(env)) settle_loans(env);
    unlock();
    if (!status || exception_is_pending(env)) return;
    jobject type = FindClass(env, exception);
    if (type) ThrowNew(env, type, problem);
}

/* Ends a call that has made an object, or has failed to. */
ONE_COPY int32_t end_with_id(JNIEnv *env, void *object) {
    uint32_t id = new_id(object);
    end(env);
    return (int32_t)id;
}

/* ---- Java's arrays ---- */

static uint32_t length_of(JNIEnv *env, jobject array) { return array ? (uint32_t)GetArrayLength(env, array) : 0; }

/* The collector waits from here until unpin(), so call nothing that may block in between. NULL after a failure. */
static char *pin(JNIEnv *env, jobject array, size_t item_size, uint64_t needed) {
    if (!array) return fail(RSBUILD_ERROR_NULL, "an array is null"), NULL;
    if ((uint64_t)length_of(env, array) * item_size < needed)
        return fail(RSBUILD_ERROR_DIMENSIONS, "an array is too short"), NULL;
    char *items = GetPrimitiveArrayCritical(env, array, NULL);
    if (!items) out_of_memory();
    return items;
}

static void unpin(JNIEnv *env, jobject array, char *items, bool changed) {
    ReleasePrimitiveArrayCritical(env, array, items, changed ? 0 : JNI_ABORT);
}

ONE_COPY bool copy_from_array(JNIEnv *env, void *to, jobject array, size_t item_size, size_t size) {
    char *items = size ? pin(env, array, item_size, size) : NULL;
    if (items) {
        memcpy(to, items, size);
        unpin(env, array, items, false);
    }
    return items || !size;
}

static void copy_to_array(JNIEnv *env, jobject array, size_t item_size, const void *from, size_t size) {
    char *items = pin(env, array, item_size, size);
    if (items) {
        memcpy(items, from, size);
        unpin(env, array, items, true);
    }
}

/* A block to free, with the first `size` bytes of an array, and zeros up to `least`. NULL after a failure. */
ONE_COPY char *block_from_bytes(JNIEnv *env, jobject array, uint32_t size, size_t least) {
    if (size > length_of(env, array)) return fail(RSBUILD_ERROR_DIMENSIONS, "an array is too short"), NULL;
    char *block = aligned_block(MAX(size, least));
    if (!block) return out_of_memory(), NULL;
    if (copy_from_array(env, block, array, 1, size)) return block;
    free(block);
    return NULL;
}

/* ---- Java's strings ---- */

static char *copy_of(const char *text) {
    char *copy = calloc(1, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text)) : NULL;
}

/* A copy to free, or NULL after a failure. */
static char *text_of(JNIEnv *env, jobject string) {
    if (!string) return fail(RSBUILD_ERROR_NULL, "a name is null"), NULL;
    const char *text = GetStringUTFChars(env, string, NULL);
    char *copy = text ? copy_of(text) : NULL;
    if (text) ReleaseStringUTFChars(env, string, text);
    if (!copy) out_of_memory();
    return copy;
}

/* ---- The library as a whole ---- */

NATIVE(int32_t, pointerSize) { return sizeof(void *); }

NATIVE(int64_t, liveBytes) { return (int64_t)LOAD(library.live_bytes); }

NATIVE(void, useThreads, int32_t count) {
    begin();
    application.threads = (uint32_t)count;
    end(env);
}
