/* Copies between allocations and Java's arrays. */

static bool read_region(JNIEnv *env, uint32_t id, jobject numbers, struct region *region) {
    uint32_t n[8];
    struct allocation *allocation = usable(env, object_of(id, ALLOCATION));
    if (!allocation || !copy_from_array(env, n, numbers, sizeof *n, sizeof n)) return false;
    if (locate((struct box){allocation, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]}, region)) return true;
    return fail(RSBUILD_ERROR_RANGE, "a copy reaches outside its allocation"), false;
}

/* Between a region and bytes in which each cell has only its first `packed_size`. */
static void exchange_cells(const struct region *region, char *packed, size_t packed_size, bool writing) {
    size_t size = region->element->size;
    for (size_t done = 0, run; done < region->count; done += run) {
        char *cells = cell_in(region, done, &run), *items = packed + done * packed_size;
        if (packed_size == size) {
            writing ? memcpy(cells, items, run * size) : memcpy(items, cells, run * size);
            continue;
        }
        for (size_t i = 0; i < run; i++, cells += size, items += packed_size)
            writing ? memcpy(cells, items, packed_size) : memcpy(items, cells, packed_size);
    }
}

/* Cells with objects go by way of a block, so that a bad id leaves the allocation as it was. */
static void write_objects(const struct region *region, const char *packed) {
    size_t size = region->count * region->element->size;
    char *block = aligned_block(size);
    if (!block) return (void)out_of_memory();
    visit_handles(memcpy(block, packed, size), region->count, region->element, id_to_object);
    struct region resolved = region_over(block, region->count, region->element);
    if (!failed()) copy_region(region, &resolved);
    free(block);
}

static void transfer(JNIEnv *env, const struct region *region, jobject array, size_t item_size, bool padded,
                     bool writing) {
    const struct element *element = region->element;
    bool has_padding = padded && element->lanes == 3 && element->type <= RSBUILD_BOOL;
    size_t packed_size = has_padding ? element->size / 4 * 3 : element->size;
    char *items = pin(env, array, item_size, (uint64_t)region->count * packed_size);
    if (!items) return;
    if (writing && holds_objects(element))
        write_objects(region, items);
    else
        exchange_cells(region, items, packed_size, writing);
    if (!writing) visit_handles(items, region->count, element, object_to_id);
    unpin(env, array, items, !writing);
}

NATIVE(void, write, int32_t id, jobject box, jobject array, int32_t item_size, jboolean padded) {
    begin();
    struct region region;
    will_write(id);
    if (read_region(env, id, box, &region)) transfer(env, &region, array, item_size, padded, true);
    end(env);
}

NATIVE(void, read, int32_t id, jobject box, jobject array, int32_t item_size, jboolean padded) {
    begin();
    struct region region;
    if (read_region(env, id, box, &region)) transfer(env, &region, array, item_size, padded, false);
    end(env);
}

NATIVE(void, copy, int32_t to_id, jobject to_box, int32_t from_id, jobject from_box) {
    begin();
    struct region to, from;
    will_write(to_id);
    if (read_region(env, to_id, to_box, &to) && read_region(env, from_id, from_box, &from)) {
        if (to.count != from.count || !same_cells(to.element, from.element))
            fail(RSBUILD_ERROR_CELL_SIZE, "the two sides of a copy differ in their cells or their size");
        else
            copy_region(&to, &from);
    }
    end(env);
}

/* One field of one cell. In one dimension, `x` may go on into later rows. */
static void transfer_field(JNIEnv *env, struct box at, uint32_t field, jobject data, uint32_t size, bool writing) {
    struct region cell;
    if (!at.allocation) return;
    at.width = 1;
    if (!locate(at, &cell)) return (void)fail(RSBUILD_ERROR_RANGE, "a cell lies outside its allocation");
    const struct element *element = cell.element;
    if (field >= element->field_count) return (void)fail(RSBUILD_ERROR_VALUE, "the element has no such field");
    size_t run;
    char *place = cell_in(&cell, 0, &run) + element->field_offsets[field];
    struct region region = region_over(place, element->field_counts[field], element->fields[field]);
    if (size != region.count * region.element->size)
        return (void)fail(RSBUILD_ERROR_CELL_SIZE, "a value is not of its field's size");
    transfer(env, &region, data, 1, false, writing);
}

NATIVE(void, writeField, int32_t id, int32_t x, int32_t y, int32_t z, int32_t field, jobject data, int32_t size) {
    begin();
    will_write(id);
    transfer_field(env, (struct box){usable(env, object_of(id, ALLOCATION)), x, y, z}, field, data, size, true);
    end(env);
}

NATIVE(void, readField, int32_t id, int32_t x, int32_t y, int32_t z, int32_t field, jobject data, int32_t size) {
    begin();
    transfer_field(env, (struct box){usable(env, object_of(id, ALLOCATION)), x, y, z}, field, data, size, false);
    end(env);
}

NATIVE(int64_t, stride, int32_t id) {
    begin();
    const struct allocation *allocation = object_of(id, ALLOCATION);
    size_t stride = allocation ? allocation->levels[0].stride : 0;
    end(env);
    return (int64_t)stride;
}

NATIVE(jobject, view, int32_t id) {
    begin();
    struct allocation *allocation = usable(env, unless_window(object_of(id, ALLOCATION)));
    struct allocation *whole = allocation && allocation->parent ? allocation->parent : allocation;
    if (allocation && holds_objects(allocation->type->element))
        fail(RSBUILD_ERROR_VALUE, "an allocation that holds objects has no ByteBuffer");
    if (!failed() && !lock_for_view(env, whole)) fail(RSBUILD_ERROR_VALUE, LOST);
    jobject buffer = NULL;
    if (!failed()) {
        const struct level *level = allocation->levels;
        size_t rows = (size_t)MAX(level->height, 1) * MAX(level->depth, 1);
        size_t size = (rows - 1) * level->stride + (size_t)level->width * allocation->cell_size;
        whole->is_viewed = true;
        buffer = NewDirectByteBuffer(env, level->data, (int64_t)(allocation->yuv ? allocation->face_size : size));
    }
    end(env);
    return buffer;
}
