/* Making elements, types, samplers, allocations and adapters for Java. */

NATIVE(int32_t, newElement, int32_t type, int32_t kind, int32_t lanes) {
    begin();
    return end_with_id(env, new_element(type, kind, lanes));
}

static char *name_at(JNIEnv *env, jobject names, uint32_t index) {
    jobject string = GetObjectArrayElement(env, names, index);
    if (exception_is_pending(env)) return fail(RSBUILD_ERROR_VALUE, "a field has no name"), NULL;
    char *name = text_of(env, string);
    DeleteLocalRef(env, string);
    return name;
}

/* `numbers` holds the fields' ids, then their counts, then their offsets. */
static struct element *make_struct(JNIEnv *env, jobject names, const uint32_t *numbers, rsbuild_field *fields,
                                   uint32_t count, uint32_t size) {
    for (uint32_t i = 0; i < count && !failed(); i++)
        fields[i] = (rsbuild_field){name_at(env, names, i), NULL, numbers[2 * count + i], numbers[count + i]};
    struct element *element = failed() ? NULL : new_struct(fields, count, size);
    for (uint32_t i = 0; element && i < count; i++) {
        struct element *field = element->fields[i] = retain(object_of(numbers[i], ELEMENT));
        if (field && fields[i].offset + (uint64_t)field->size * element->field_counts[i] > size)
            fail(RSBUILD_ERROR_CELL_SIZE, "a field lies beyond the end of its struct");
    }
    for (uint32_t i = 0; i < count; i++) free((void *)(uintptr_t)fields[i].name);
    if (!failed()) return element;
    release(element);
    return NULL;
}

NATIVE(int32_t, newStruct, jobject elements, jobject names, jobject counts, jobject offsets, int32_t size) {
    begin();
    uint32_t count = length_of(env, names), *numbers = calloc(count + 1, 3 * sizeof *numbers);
    rsbuild_field *fields = calloc(count + 1, sizeof *fields);
    const jobject arrays[] = {elements, counts, offsets};
    if (!numbers || !fields) out_of_memory();
    if (size < 0) fail(RSBUILD_ERROR_TOO_LARGE, "a struct is larger than 2 GiB");
    for (int i = 0; i < 3 && !failed(); i++) copy_from_array(env, numbers + i * count, arrays[i], 4, 4 * (size_t)count);
    struct element *element = failed() ? NULL : make_struct(env, names, numbers, fields, count, size);
    free(numbers);
    free(fields);
    return end_with_id(env, element);
}

NATIVE(int32_t, newType, int32_t element_id, int32_t x, int32_t y, int32_t z, jboolean mipmaps, jboolean faces,
       int32_t yuv) {
    begin();
    struct element *element = object_of(element_id, ELEMENT);
    if (x < 0 || y < 0 || z < 0 || (z && !y)) fail(RSBUILD_ERROR_DIMENSIONS, "a type has impossible dimensions");
    if (yuv && (!is_yuv_format(yuv) || !y || z || mipmaps || faces))
        fail(RSBUILD_ERROR_VALUE, "a YUV type needs a known format and two dimensions, with no mipmaps or faces");
    return end_with_id(env, failed() ? NULL : new_type(element, x, y, z, mipmaps, faces, yuv));
}

NATIVE(int32_t, newSampler, int32_t min, int32_t mag, int32_t wrap_s, int32_t wrap_t, int32_t wrap_r,
       float anisotropy) {
    begin();
    struct sampler *sampler = described_sampler(&(rsbuild_sampler){min, mag, wrap_s, wrap_t, anisotropy});
    if (sampler) sampler->wrap_r = wrap_r;
    return end_with_id(env, sampler);
}

/* Rows have no padding, as Java's arrays have none. YV12 is defined to have some. */
static struct allocation *new_unpadded(struct type *type, uint32_t usage) {
    uint64_t row = (uint64_t)type->width * type->element->size;
    if (type->yuv == RSBUILD_YUV_YV12) row = ROUND_UP(row, ROW_ALIGNMENT);
    return new_allocation(type, usage, NULL, (size_t)MIN(row, MAX_ALLOCATION_BYTES + UINT64_C(1)));
}

NATIVE(int32_t, newAllocation, int32_t type_id, int32_t mipmap_control, int32_t usage) {
    begin();
    struct type *type = object_of(type_id, TYPE);
    struct allocation *allocation = type ? new_unpadded(type, usage) : NULL;
    if (allocation) allocation->mipmap_control = mipmap_control;
    return end_with_id(env, allocation);
}

NATIVE(int32_t, newAllocationOver, int32_t type_id, int32_t usage, jobject buffer, int32_t stride) {
    begin();
    struct type *type = object_of(type_id, TYPE);
    return end_with_id(env, type ? borrow_buffer(env, type, usage, buffer, (uint32_t)stride) : NULL);
}

NATIVE(int32_t, newAllocationOverBitmap, int32_t type_id, int32_t usage, jobject bitmap, jobject array) {
    begin();
    struct type *type = object_of(type_id, TYPE);
    return end_with_id(env, type ? borrow_bitmap(env, type, usage, bitmap, array) : NULL);
}

NATIVE(int32_t, keepStorage, int32_t id) {
    begin();
    return end_with_id(env, retain(object_of(id, ALLOCATION)));
}

/* ---- Adapters ---- */

static void move_adapter(struct allocation *adapter, struct box at) {
    const struct type *window = adapter->type;
    struct region origin;
    struct box *place = place_of_window((struct object *)adapter);
    at.allocation = adapter->parent;
    at.width = at.height = at.depth = 1;
    if (place) {
        at.width = place->width;
        at.height = place->height;
        at.depth = place->depth;
    }
    if (!locate(at, &origin)) return (void)fail(RSBUILD_ERROR_RANGE, "an adapter lies outside its allocation");
    if (place) return (void)(*place = at);
    const struct level *whole = &adapter->parent->levels[at.level];
    struct level level = {origin.first, whole->stride, MIN(window->width, whole->width - at.x),
                          MIN(window->height, MAX(whole->height, 1) - at.y),
                          MIN(window->depth, MAX(whole->depth, 1) - at.z)};
    if (level.depth > 1 && level.height != whole->height)
        return (void)fail(RSBUILD_ERROR_DIMENSIONS, "the slices of an adapter reach outside its allocation");
    adapter->levels[0] = level;
    library.moves++;
}

static struct allocation *new_adapter(struct allocation *parent, struct type *window) {
    if (!same_cells(parent->type->element, window->element) || parent->yuv)
        return fail(RSBUILD_ERROR_CELL_SIZE, "an adapter's element is not that of its allocation"), NULL;
    bool skips_rows = window->depth > 1 && window->height < parent->levels[0].height;
    struct allocation *adapter = skips_rows ? new_window(parent, window) : new_object(ALLOCATION, sizeof *adapter);
    if (!adapter) return NULL;
    if (!skips_rows) adapter->type = retain(window);
    adapter->parent = retain(parent);
    adapter->moves = parent->moves;
    adapter->usage = parent->usage;
    adapter->cell_size = parent->cell_size;
    adapter->level_count = 1;
    give_no_colour(adapter);
    move_adapter(adapter, (struct box){0});
    if (!failed()) return adapter;
    release(adapter);
    return NULL;
}

NATIVE(int32_t, newAdapter, int32_t parent_id, int32_t window_id) {
    begin();
    struct allocation *parent = unless_window(object_of(parent_id, ALLOCATION));
    struct type *window = object_of(window_id, TYPE);
    return end_with_id(env, failed() ? NULL : new_adapter(parent, window));
}

NATIVE(void, moveAdapter, int32_t id, int32_t x, int32_t y, int32_t z, int32_t level, int32_t face) {
    begin();
    struct allocation *adapter = usable(env, object_of(id, ALLOCATION));
    if (adapter && !adapter->parent) fail(RSBUILD_ERROR_VALUE, "only an adapter can be moved");
    if (!failed()) move_adapter(adapter, (struct box){NULL, x, y, z, level, face});
    end(env);
}

/* ---- Resizing ---- */

static bool is_plain_row(const struct type *type) { return !type->height && type->level_count == 1 && !type->faces; }

/* Makes a second allocation, and exchanges the two's insides, so that every handle sees the new size. */
static void resize(struct allocation *allocation, struct type *type) {
    if (!allocation->storage || allocation->parent || !is_plain_row(allocation->type) ||
        !is_plain_row(type) || !same_cells(allocation->type->element, type->element))
        return (void)fail(RSBUILD_ERROR_VALUE, "only one row with memory of its own can be resized");
    struct allocation *old = new_unpadded(type, allocation->usage), spare;
    if (!old) return;
    uint32_t kept = MIN(type->width, allocation->type->width);
    move_cells(old->levels[0].data, allocation->levels[0].data, kept, type->element);
#define EXCHANGE(member) spare.member = old->member, old->member = allocation->member, allocation->member = spare.member
    EXCHANGE(type);
    EXCHANGE(levels[0]);
    EXCHANGE(face_size);
    EXCHANGE(storage);
    EXCHANGE(counted_bytes);
    allocation->moves++;
    library.moves++;
    if (!allocation->is_viewed) return release(old);
    /* A ByteBuffer may still point at the old memory, which therefore lasts as long as the allocation. */
    old->earlier = allocation->earlier;
    allocation->earlier = old;
    allocation->is_viewed = false;
}

NATIVE(void, resize, int32_t id, int32_t type_id) {
    begin();
    struct allocation *allocation = object_of(id, ALLOCATION);
    struct type *type = object_of(type_id, TYPE);
    if (!failed()) resize(allocation, type);
    end(env);
}
