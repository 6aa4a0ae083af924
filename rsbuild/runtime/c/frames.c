/* YUV frames. Levels 1 and 2 of such an allocation are its U and V. */

enum { ROW_ALIGNMENT = 16, U = 1, V = 2 };

/* Saturates at a size that no allocation may have. */
static uint64_t level_size(uint64_t stride, uint32_t height, uint32_t depth) {
    uint64_t limit = MAX_ALLOCATION_BYTES + UINT64_C(1), slice = MIN(stride, limit) * MAX(height, 1);
    uint64_t size = MIN(slice, limit) * MAX(depth, 1);
    return MIN(size, limit);
}

static bool is_yuv_format(uint32_t format) {
    return format == RSBUILD_YUV_NV21 || format == RSBUILD_YUV_NV12 || format == RSBUILD_YUV_YV12 ||
           format == RSBUILD_YUV_I420 || format == RSBUILD_YUV_420_888;
}

static uint32_t half_up(uint32_t size) { return size / 2 + size % 2; }

/* Places U and V behind the luma, and returns the size of the whole. A YUV_420_888 frame starts out like I420. */
static uint64_t lay_out_chroma(struct allocation *frame, uint64_t luma_size, uint64_t offsets[MAX_LEVELS]) {
    const struct level *luma = frame->levels;
    bool interleaved = frame->yuv == RSBUILD_YUV_NV21 || frame->yuv == RSBUILD_YUV_NV12;
    bool u_first = frame->yuv != RSBUILD_YUV_NV21 && frame->yuv != RSBUILD_YUV_YV12;
    uint32_t width = half_up(luma->width), height = half_up(luma->height);
    size_t stride = interleaved ? MAX(luma->stride, 2 * (size_t)width) : MAX(luma->stride / 2, width);
    if (frame->yuv == RSBUILD_YUV_YV12) stride = ROUND_UP(stride, ROW_ALIGNMENT);
    uint64_t plane = level_size(stride, height, 0);
    frame->levels[U] = frame->levels[V] = (struct level){NULL, stride, width, height, 0};
    offsets[u_first ? U : V] = luma_size;
    offsets[u_first ? V : U] = luma_size + (interleaved ? 1 : plane);
    frame->yuv_shift = 1;
    frame->yuv_step = interleaved ? 2 : 1;
    return luma_size + (interleaved ? plane : 2 * plane);
}

static rsbuild_status check_plane(const rsbuild_plane *plane, const rsbuild_frame *frame) {
    if (!plane->data) return fail(RSBUILD_ERROR_NULL, "a frame's U or V is NULL");
    if (!plane->pixel_stride || plane->pixel_stride != frame->u.pixel_stride)
        return fail(RSBUILD_ERROR_STRIDE, "a frame's U and V must have the same pixel_stride, of at least 1");
    uint32_t gaps = half_up(frame->buffer.width) - 1;
    uint64_t row = (uint64_t)MIN(plane->pixel_stride, MAX_ALLOCATION_BYTES) * gaps + 1;
    if (level_size(MAX(row, plane->row_stride), half_up(frame->buffer.height), 0) > MAX_ALLOCATION_BYTES)
        return fail(RSBUILD_ERROR_TOO_LARGE, "a frame's U or V spans more than 2 GiB less 64 KiB");
    if (plane->row_stride < row) return fail(RSBUILD_ERROR_STRIDE, "a frame's row_stride is shorter than a row");
    return RSBUILD_OK;
}

/* Points U and V at the application's planes. */
static rsbuild_status adopt_planes(struct allocation *allocation, const rsbuild_frame *frame) {
    for (int level = U; level <= V; level++) {
        const rsbuild_plane *plane = level == U ? &frame->u : &frame->v;
        rsbuild_status status = check_plane(plane, frame);
        if (status) return status;
        allocation->levels[level].data = (char *)(uintptr_t)plane->data;
        allocation->levels[level].stride = plane->row_stride;
    }
    allocation->yuv_step = (uint32_t)frame->u.pixel_stride;
    return RSBUILD_OK;
}

/* For plain cells that check_frames cannot refuse. With a stride and a step of 0, every U and V is this one byte. */
static void give_no_colour(struct allocation *allocation) {
    static const uint8_t neutral = 128;
    allocation->levels[U].data = allocation->levels[V].data = (char *)(uintptr_t)&neutral;
}

static const char *misreading(const struct frame_reader *readers, void (*function)(void),
                              const struct allocation *plain) {
    for (const struct frame_reader *reader = readers; reader && reader->function; reader++)
        if (reader->function == function && reader->other_cell_size != plain->cell_size) return reader->problem;
    return NULL;
}

/* Refuses to run a function that would read U or V from plain cells that the application gave. */
static rsbuild_status check_frames(void (*function)(void)) {
    struct instance *instance = library.current;
    const char *problem = NULL;
    pthread_mutex_lock(&instance->objects_mutex);
    for (const struct object *object = instance->objects; object; object = object->next) {
        if (object->kind != ALLOCATION) continue;
        const struct allocation *allocation = (const struct allocation *)object;
        if (!problem) problem = misreading(allocation->misreaders, function, allocation);
    }
    pthread_mutex_unlock(&instance->objects_mutex);
    return problem ? fail(RSBUILD_ERROR_VALUE, problem) : RSBUILD_OK;
}
