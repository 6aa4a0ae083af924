/* A camera's planes, and the exchange of pictures with a Surface. */

enum { PIXEL_SIZE = 4 };

/* ---- Planes ---- */

/* A camera's buffer ends with its last sample, and not with a whole row. */
ONE_COPY rsbuild_plane plane_in(JNIEnv *env, jobject buffer, const struct level *level, uint32_t stride,
                                uint32_t step) {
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

static void set_planes(JNIEnv *env, const struct allocation *frame, jobject y, uint32_t y_stride, jobject u, jobject v,
                       uint32_t stride, uint32_t step) {
    if (!frame->yuv) return (void)fail(RSBUILD_ERROR_VALUE, "only a YUV allocation has planes");
    const struct level *levels = frame->levels;
    rsbuild_plane planes[] = {plane_in(env, y, levels, y_stride, 1), plane_in(env, u, &levels[U], stride, step),
                              plane_in(env, v, &levels[V], stride, step)};
    for (int i = 0; i < 3 && !failed(); i++) copy_plane(&levels[i], i ? frame->yuv_step : 1, planes[i]);
}

static void set_pixels(JNIEnv *env, const struct allocation *picture, jobject pixels, uint32_t stride) {
    struct level bytes = picture->levels[0];
    bytes.width *= picture->cell_size;
    rsbuild_plane plane = plane_in(env, pixels, &bytes, stride, 1);
    if (!failed()) copy_plane(&bytes, 1, plane);
}

NATIVE(void, setPlanes, int32_t id, jobject y, int32_t y_stride, jobject u, jobject v, int32_t stride, int32_t step) {
    begin();
    const struct allocation *frame = object_of(id, ALLOCATION);
    if (frame) set_planes(env, frame, y, y_stride, u, v, stride, step);
    end(env);
}

/* ---- Input ---- */

/* Calls a static method of the class Surfaces, all of whose parameters are ids. */
static void call_surfaces(JNIEnv *env, const char *name, const char *signature, const int64_t *ids) {
    jobject type = FindClass(env, "androidx/renderscript/Surfaces");
    void *method = type ? GetStaticMethodID(env, type, name, signature) : NULL;
    if (method) CallStaticVoidMethodA(env, type, method, ids);
    if (type) DeleteLocalRef(env, type);
}

static const struct allocation *receiver;

/* Java hands over the frame, if it has one, by takeFrame. That happens in the middle of this call, under its lock. */
static void receive(JNIEnv *env, const struct allocation *allocation) {
    receiver = allocation;
    call_surfaces(env, "handOverFrame", "(I)V", (const int64_t[]){allocation->object.id});
    receiver = NULL;
    if (exception_is_pending(env)) fail(RSBUILD_ERROR_SCRIPT, "a frame could not be received");
}

NATIVE(void, takeFrame, jobject first, int32_t first_stride, jobject u, jobject v, int32_t stride, int32_t step) {
    if (LOAD(library.caller) != pthread_self() || !receiver) return;
    if (u)
        set_planes(env, receiver, first, first_stride, u, v, stride, step);
    else
        set_pixels(env, receiver, first, first_stride);
}

NATIVE(void, receive, int32_t id) {
    begin();
    const struct allocation *allocation = usable(env, object_of(id, ALLOCATION));
    if (allocation) receive(env, allocation);
    end(env);
}

/* ---- Output ---- */

/* A new allocation with the cells that this one shows, or NULL after a failure. */
static struct allocation *snapshot(const struct allocation *allocation) {
    const struct level *level = allocation->levels;
    struct allocation *copy = new_unpadded(allocation->type, allocation->usage);
    struct box box = {allocation, .width = level->width, .height = MAX(level->height, 1)}, target = box;
    struct region from, to;
    target.allocation = copy;
    if (locate(box, &from) && locate(target, &to)) copy_region(&to, &from);
    return copy;
}

#ifdef __ANDROID__
enum { WINDOW_FORMAT_RGBA_8888 = 1 };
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
    settle_loans(env);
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
    struct allocation *allocation = usable(env, object_of(id, ALLOCATION));
    /* Borrowed memory is safe only under the lock, which sending gives up. */
    if (allocation) allocation = allocation->storage ? retain(allocation) : snapshot(allocation);
    if (allocation) allocation->is_viewed = true;
    if (allocation && !send_to_surface(env, allocation, surface))
        fail(RSBUILD_ERROR_SCRIPT, "the Surface is released, or does not take four-byte pixels");
    release(allocation);
    end(env);
}

/* ---- rsAllocationIoSend and rsAllocationIoReceive ----
 * A script cannot give up the lock. So it sends a snapshot, which goes out when the call is over. */

struct sending {
    uint32_t id, snapshot_id;
    struct sending *next;
};

static struct sending *sendings, **end_of_sendings = &sendings;
static JNIEnv *scripts_caller;

static void send_later(const struct allocation *allocation) {
    struct sending *sending = calloc(1, sizeof *sending);
    if (!sending) return (void)out_of_memory();
    *sending = (struct sending){allocation->object.id, new_id(snapshot(allocation))};
    if (!sending->snapshot_id) return free(sending);
    *end_of_sendings = sending;
    end_of_sendings = &sending->next;
}

/* Only an allocation that Java knows can have a Surface. */
static void exchange_with_surface(struct allocation *allocation, bool sending) {
    if (!allocation->object.id || failed()) return;
    if (sending && allocation->usage & USAGE_IO_OUTPUT) send_later(allocation);
    if (!sending && allocation->usage & USAGE_IO_INPUT) receive(scripts_caller, allocation);
}

/* For a call in which a script's code has run. If it has failed, what it sent is dropped. */
static void end_and_send(JNIEnv *env) {
    struct sending *sending = sendings;
    sendings = NULL;
    end_of_sendings = &sendings;
    end(env);
    for (struct sending *next; sending; sending = next) {
        if (!exception_is_pending(env))
            call_surfaces(env, "sendSnapshot", "(II)V", (const int64_t[]){sending->id, sending->snapshot_id});
        begin();
        release(end_id(sending->snapshot_id));
        end(env);
        next = sending->next;
        free(sending);
    }
}
