/* Mipmaps, a camera's planes, and output to a Surface. */

/* ---- Mipmaps: each cell is the mean of four, rounded down ---- */

static void average_565(char *to, const char *const four[4]) {
    static const uint16_t channels[] = {0x001f, 0x07e0, 0xf800};
    uint16_t mean = 0;
    for (int channel = 0; channel < 3; channel++) {
        uint32_t sum = 0;
        for (int i = 0; i < 4; i++) sum += *(const uint16_t *)four[i] & channels[channel];
        mean |= sum / 4 & channels[channel];
    }
    *(uint16_t *)to = mean;
}

static void average_bytes(char *to, const char *const four[4], size_t size) {
    for (size_t lane = 0; lane < size; lane++) {
        uint32_t sum = 0;
        for (int i = 0; i < 4; i++) sum += (uint8_t)four[i][lane];
        to[lane] = (char)(sum / 4);
    }
}

static void shrink_level(const struct allocation *allocation, uint32_t number, size_t face_offset) {
    const struct level *small = &allocation->levels[number], *large = small - 1;
    size_t size = allocation->cell_size;
    size_t right = large->width > 1 ? size : 0, down = large->height > 1 ? large->stride : 0;
    for (size_t y = 0; y < MAX(small->height, 1); y++)
        for (size_t x = 0; x < small->width; x++) {
            const char *first = large->data + face_offset + 2 * y * large->stride + 2 * x * size;
            const char *const four[4] = {first, first + right, first + down, first + down + right};
            char *to = small->data + face_offset + y * small->stride + x * size;
            allocation->type->element->type == RSBUILD_U565 ? average_565(to, four) : average_bytes(to, four, size);
        }
}

/* As in RenderScript, cells other than bytes and 565 pixels keep the levels that they have. */
static void generate_mipmaps(const struct allocation *allocation) {
    uint32_t type = allocation->type->element->type;
    if (!allocation->mipmaps || !allocation->type->width || (type != RSBUILD_U8 && type != RSBUILD_U565)) return;
    for (size_t face = 0; face < (allocation->faces ? 6u : 1u); face++)
        for (uint32_t level = 1; level < allocation->level_count; level++)
            shrink_level(allocation, level, face * allocation->face_size);
}

NATIVE(void, generateMipmaps, int32_t id) {
    begin();
    const struct allocation *allocation = object_of(id, ALLOCATION);
    if (allocation) generate_mipmaps(allocation);
    end(env);
}

/* ---- Planes ---- */

/* A camera's buffer ends with its last sample, and not with a whole row. */
static rsbuild_plane plane_in(JNIEnv *env, jobject buffer, const struct level *level, uint32_t stride, uint32_t step) {
    rsbuild_plane plane = {buffer ? GetDirectBufferAddress(env, buffer) : NULL, stride, step};
    uint64_t row = (uint64_t)(level->width - 1) * step + 1;
    if (!plane.data)
        fail(RSBUILD_ERROR_NULL, "a plane is null, or not direct");
    else if (!step || stride < row)
        fail(RSBUILD_ERROR_STRIDE, "a plane's strides are too short for the allocation's width");
    else if ((uint64_t)(level->height - 1) * stride + row > (uint64_t)GetDirectBufferCapacity(env, buffer))
        fail(RSBUILD_ERROR_DIMENSIONS, "a plane is too small for the allocation");
    return plane;
}

static void copy_plane(const struct level *level, size_t step, rsbuild_plane plane) {
    for (size_t y = 0; y < level->height; y++) {
        char *to = level->data + y * level->stride;
        const char *from = (const char *)plane.data + y * plane.row_stride;
        if (step == 1 && plane.pixel_stride == 1)
            memmove(to, from, level->width);
        else
            for (size_t x = 0; x < level->width; x++) to[x * step] = from[x * plane.pixel_stride];
    }
}

NATIVE(void, setPlanes, int32_t id, jobject y, int32_t y_stride, jobject u, jobject v, int32_t stride, int32_t step) {
    begin();
    const struct allocation *frame = object_of(id, ALLOCATION);
    if (frame && !frame->yuv) fail(RSBUILD_ERROR_VALUE, "only a YUV allocation has planes");
    if (!failed()) {
        const struct level *levels = frame->levels;
        rsbuild_plane planes[] = {plane_in(env, y, levels, y_stride, 1), plane_in(env, u, &levels[U], stride, step),
                                  plane_in(env, v, &levels[V], stride, step)};
        for (int i = 0; i < 3 && !failed(); i++) copy_plane(&levels[i], i ? frame->yuv_step : 1, planes[i]);
    }
    end(env);
}

/* ---- Surfaces ---- */

#ifdef __ANDROID__
enum { WINDOW_FORMAT_RGBA_8888 = 1, PIXEL_SIZE = 4 };
struct window_buffer {
    int32_t width, height, stride /* in pixels */, format;
    char *bits;
    uint32_t reserved[6];
};
void *ANativeWindow_fromSurface(JNIEnv *env, jobject surface);
int32_t ANativeWindow_setBuffersGeometry(void *window, int32_t width, int32_t height, int32_t format);
int32_t ANativeWindow_lock(void *window, struct window_buffer *buffer, void *dirty_bounds);
int32_t ANativeWindow_unlockAndPost(void *window);
void ANativeWindow_release(void *window);

static bool post(void *window, const struct level *picture) {
    struct window_buffer buffer;
    int32_t width = (int32_t)picture->width, height = (int32_t)MAX(picture->height, 1);
    if (ANativeWindow_setBuffersGeometry(window, width, height, WINDOW_FORMAT_RGBA_8888)) return false;
    if (ANativeWindow_lock(window, &buffer, NULL)) return false;
    bool fits = buffer.format == WINDOW_FORMAT_RGBA_8888;
    for (int32_t y = 0; fits && y < MIN(height, buffer.height); y++)
        memcpy(buffer.bits + (size_t)y * buffer.stride * PIXEL_SIZE, picture->data + y * picture->stride,
               (size_t)MIN(width, buffer.width) * PIXEL_SIZE);
    return !ANativeWindow_unlockAndPost(window) && fits;
}
#endif

static bool send_to_surface(JNIEnv *env, const struct allocation *allocation, jobject surface) {
    bool sent = false;
#ifdef __ANDROID__
    void *window = surface && allocation->cell_size == PIXEL_SIZE ? ANativeWindow_fromSurface(env, surface) : NULL;
    if (!window) return false;
    /* Taking a buffer may wait for the Surface's consumer, which may itself be waiting to call us. */
    struct level picture = allocation->levels[0];
    unlock();
    sent = post(window, &picture);
    ANativeWindow_release(window);
    begin();
#else
    (void)env, (void)allocation, (void)surface;
#endif
    return sent;
}

NATIVE(void, sendToSurface, int32_t id, jobject surface) {
    begin();
    struct allocation *allocation = retain(object_of(id, ALLOCATION));
    if (allocation) allocation->is_viewed = true;
    if (allocation && !send_to_surface(env, allocation, surface))
        fail(RSBUILD_ERROR_SCRIPT, "the Surface is released, or does not take four-byte pixels");
    release(allocation);
    end(env);
}
