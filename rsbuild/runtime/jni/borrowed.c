/* Allocations over Java's memory. Any thread may let go of one, but only a thread of Java's can tell the collector. */

#ifdef __ANDROID__
struct bitmap_info {
    uint32_t width, height, stride, format, flags;
};
int AndroidBitmap_getInfo(JNIEnv *env, jobject bitmap, struct bitmap_info *info);
int AndroidBitmap_lockPixels(JNIEnv *env, jobject bitmap, void **pixels);
int AndroidBitmap_unlockPixels(JNIEnv *env, jobject bitmap);
#endif

/* A lock keeps a bitmap's pixels through recycle(). But from Android 8 on, a recycled bitmap cannot be unlocked, and
 * its pixels would never be freed. So a lock lasts only as long as a call, unless a ByteBuffer shows the pixels. */
struct loan {
    jobject lender; /* a global reference to a ByteBuffer or a Bitmap */
    jobject array;  /* one to the array of a bitmap's pixels, if it has one: on Android 5 a lock does not keep that */
    bool is_bitmap, is_locked_for_call, is_locked_for_view;
    struct loan *next, *next_locked;
};

static struct loan *ended_loans, *locked_loans;

/* Callbacks come one at a time, within a call. */
static void end_loan(void *user, int change) {
    (void)change;
    struct loan *loan = user;
    loan->next = ended_loans;
    ended_loans = loan;
}

#ifdef __ANDROID__
/* NULL once the bitmap is recycled; until then the pixels stay where they are. */
static char *lock_pixels(JNIEnv *env, jobject bitmap) {
    void *pixels;
    return AndroidBitmap_lockPixels(env, bitmap, &pixels) ? NULL : pixels;
}

/* This also tells Android that the pixels have changed. */
static void unlock_pixels(JNIEnv *env, jobject bitmap) { AndroidBitmap_unlockPixels(env, bitmap); }
#else
static char *lock_pixels(JNIEnv *env, jobject bitmap) { return (void)env, (void)bitmap, NULL; }
static void unlock_pixels(JNIEnv *env, jobject bitmap) { (void)env, (void)bitmap; }
#endif

static char *touch_pixels(JNIEnv *env, jobject bitmap) {
    char *pixels = lock_pixels(env, bitmap);
    if (pixels) unlock_pixels(env, bitmap);
    return pixels;
}

static struct loan *bitmap_loan(const struct allocation *allocation) {
    struct loan *loan = allocation->hold == end_loan ? allocation->user : NULL;
    return loan && loan->is_bitmap ? loan : NULL;
}

/* False if the allocation lies over a bitmap that has been recycled. */
static bool lock_for_call(JNIEnv *env, const struct allocation *allocation) {
    struct loan *loan = bitmap_loan(allocation);
    if (!loan || loan->is_locked_for_call) return true;
    if (!lock_pixels(env, loan->lender)) return false;
    loan->is_locked_for_call = true;
    loan->next_locked = locked_loans;
    locked_loans = loan;
    return true;
}

/* Likewise, but for the rest of the allocation's life. */
static bool lock_for_view(JNIEnv *env, const struct allocation *allocation) {
    struct loan *loan = bitmap_loan(allocation);
    if (loan && !loan->is_locked_for_view) loan->is_locked_for_view = lock_pixels(env, loan->lender);
    return !loan || loan->is_locked_for_view;
}

static void settle_loans(JNIEnv *env) {
    for (struct loan *loan; (loan = locked_loans); locked_loans = loan->next_locked) {
        unlock_pixels(env, loan->lender);
        loan->is_locked_for_call = false;
    }
    for (struct loan *loan; (loan = ended_loans); free(loan)) {
        ended_loans = loan->next;
        if (loan->is_bitmap) touch_pixels(env, loan->lender);
        if (loan->is_locked_for_view) unlock_pixels(env, loan->lender);
        if (loan->array) DeleteGlobalRef(env, loan->array);
        DeleteGlobalRef(env, loan->lender);
    }
}

struct lent_memory {
    char *data;
    uint64_t size;
    size_t stride;
    jobject lender, array;
    bool is_bitmap;
};

static rsbuild_status check_lent(const struct type *type, struct lent_memory memory) {
    if (type->level_count != 1 || type->faces || holds_objects(type->element))
        return fail(RSBUILD_ERROR_VALUE, "shared memory cannot hold mipmaps, faces, YUV or objects");
    rsbuild_buffer buffer = {memory.data, memory.stride, type->width, type->height, type->depth, type->element->size};
    rsbuild_status status = check_buffer(&buffer);
    if (status) return status;
    uint64_t rows = (uint64_t)MAX(type->height, 1) * MAX(type->depth, 1);
    if ((rows - 1) * stride_of(&buffer) + (uint64_t)type->width * buffer.cell_size > memory.size)
        return fail(RSBUILD_ERROR_DIMENSIONS, "a bitmap or buffer is too small for the allocation's type");
    return RSBUILD_OK;
}

static struct allocation *borrow(JNIEnv *env, struct type *type, uint32_t usage, struct lent_memory memory) {
    if (check_lent(type, memory)) return NULL;
    struct loan *loan = calloc(1, sizeof *loan);
    if (loan) {
        loan->lender = NewGlobalRef(env, memory.lender);
        loan->is_bitmap = memory.is_bitmap;
    }
    if (!loan || !loan->lender) {
        free(loan);
        out_of_memory();
        return NULL;
    }
    if (memory.array) loan->array = NewGlobalRef(env, memory.array);
    size_t stride = type->height && memory.stride ? memory.stride : (size_t)type->width * type->element->size;
    struct allocation *allocation = new_allocation(type, usage, memory.data, stride);
    if (!allocation) {
        end_loan(loan, -1);
        return NULL;
    }
    allocation->hold = end_loan;
    allocation->user = loan;
    return allocation;
}

static struct allocation *borrow_buffer(JNIEnv *env, struct type *type, uint32_t usage, jobject buffer, size_t stride) {
    char *data = buffer ? GetDirectBufferAddress(env, buffer) : NULL;
    if (!data) return fail(RSBUILD_ERROR_NULL, "a buffer is null, or not direct"), NULL;
    return borrow(env, type, usage, (struct lent_memory){data, GetDirectBufferCapacity(env, buffer), stride, buffer});
}

static struct allocation *borrow_bitmap(JNIEnv *env, struct type *type, uint32_t usage, jobject bitmap, jobject array) {
#ifdef __ANDROID__
    struct bitmap_info info;
    char *pixels = bitmap ? touch_pixels(env, bitmap) : NULL;
    if (pixels && !AndroidBitmap_getInfo(env, bitmap, &info)) {
        uint64_t size = (uint64_t)info.stride * info.height;
        return borrow(env, type, usage, (struct lent_memory){pixels, size, info.stride, bitmap, array, true});
    }
#else
    (void)env, (void)type, (void)usage, (void)bitmap, (void)array;
#endif
    return fail(RSBUILD_ERROR_VALUE, "a bitmap cannot be locked; is it recycled, or in graphics memory?"), NULL;
}
