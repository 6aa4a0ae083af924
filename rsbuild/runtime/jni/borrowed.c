/* Allocations over Java's memory. Any thread may let go of one, but only a thread of Java's can tell the collector. */

#ifdef __ANDROID__
struct bitmap_info {
    uint32_t width, height, stride, format, flags;
};
int AndroidBitmap_getInfo(JNIEnv *env, jobject bitmap, struct bitmap_info *info);
int AndroidBitmap_lockPixels(JNIEnv *env, jobject bitmap, void **pixels);
int AndroidBitmap_unlockPixels(JNIEnv *env, jobject bitmap);
#endif

struct loan {
    jobject lender; /* a global reference to a ByteBuffer or a Bitmap */
    bool is_bitmap;
    struct loan *next;
};

static struct loan *ended_loans;

static const char RECYCLED[] = "a variable of the script holds a bitmap that has been recycled";

/* Callbacks come one at a time, within a call. */
static void end_loan(void *user, int change) {
    (void)change;
    struct loan *loan = user;
    loan->next = ended_loans, ended_loans = loan;
}

/* NULL once the bitmap is recycled; until then the pixels stay where they are. Unlocking tells Android that they have
 * changed. No lock outlasts this, because a recycled bitmap cannot be unlocked, and would never be freed. */
static char *touch_pixels(JNIEnv *env, jobject bitmap) {
#ifdef __ANDROID__
    void *pixels;
    if (!AndroidBitmap_lockPixels(env, bitmap, &pixels)) return AndroidBitmap_unlockPixels(env, bitmap), pixels;
#else
    (void)env, (void)bitmap;
#endif
    return NULL;
}

/* A script may go on holding an allocation whose bitmap is recycled. It then gets zeros of its own. */
static bool has_outlived_bitmap(JNIEnv *env, struct allocation *allocation) {
    const struct loan *loan = allocation && allocation->hold == end_loan ? allocation->user : NULL;
    if (!loan || !loan->is_bitmap || touch_pixels(env, loan->lender)) return false;
    if (allocation->storage) return true;
    if (!(allocation->storage = aligned_block(allocation->counted_bytes))) return out_of_memory(), true;
    allocation->levels[0].data = allocation->storage, library.moves++;
    return true;
}

static void settle_loans(JNIEnv *env) {
    for (struct loan *loan; (loan = ended_loans); free(loan)) {
        ended_loans = loan->next;
        if (loan->is_bitmap) touch_pixels(env, loan->lender);
        DeleteGlobalRef(env, loan->lender);
    }
}

struct lent_memory {
    char *data;
    uint64_t size;
    size_t stride;
    jobject lender;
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
    if (loan) *loan = (struct loan){NewGlobalRef(env, memory.lender), memory.is_bitmap, NULL};
    if (!loan || !loan->lender) return free(loan), out_of_memory(), NULL;
    size_t stride = type->height && memory.stride ? memory.stride : (size_t)type->width * type->element->size;
    struct allocation *allocation = new_allocation(type, usage, memory.data, stride);
    if (!allocation) return end_loan(loan, -1), NULL;
    allocation->hold = end_loan, allocation->user = loan;
    return allocation;
}

static struct allocation *borrow_buffer(JNIEnv *env, struct type *type, uint32_t usage, jobject buffer, size_t stride) {
    char *data = buffer ? GetDirectBufferAddress(env, buffer) : NULL;
    if (!data) return fail(RSBUILD_ERROR_NULL, "a buffer is null, or not direct"), NULL;
    return borrow(env, type, usage, (struct lent_memory){data, GetDirectBufferCapacity(env, buffer), stride, buffer});
}

static struct allocation *borrow_bitmap(JNIEnv *env, struct type *type, uint32_t usage, jobject bitmap) {
#ifdef __ANDROID__
    struct bitmap_info info;
    char *pixels = bitmap ? touch_pixels(env, bitmap) : NULL;
    if (pixels && !AndroidBitmap_getInfo(env, bitmap, &info)) {
        uint64_t size = (uint64_t)info.stride * info.height;
        return borrow(env, type, usage, (struct lent_memory){pixels, size, info.stride, bitmap, true});
    }
#else
    (void)env, (void)type, (void)usage, (void)bitmap;
#endif
    return fail(RSBUILD_ERROR_VALUE, "a bitmap cannot be locked; is it recycled, or in graphics memory?"), NULL;
}
