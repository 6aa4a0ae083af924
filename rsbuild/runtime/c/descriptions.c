/* Checks what the application describes, and makes objects of it. */

static size_t stride_of(const rsbuild_buffer *buffer) {
    return buffer->stride && buffer->height ? buffer->stride : (size_t)buffer->width * buffer->cell_size;
}

static rsbuild_status check_shape(const rsbuild_buffer *buffer) {
    if (!buffer->cell_size) return fail(RSBUILD_ERROR_CELL_SIZE, "a buffer's cell_size is 0");
    if (!buffer->width || (buffer->depth && !buffer->height))
        return fail(RSBUILD_ERROR_DIMENSIONS, "a buffer has no width, or a depth but no height");
    return RSBUILD_OK;
}

static rsbuild_status check_buffer(const rsbuild_buffer *buffer) {
    if (!buffer || !buffer->data) return fail(RSBUILD_ERROR_NULL, "a buffer, or its data, is NULL");
    rsbuild_status status = check_shape(buffer);
    if (status) return status;
    uint64_t row = (uint64_t)buffer->width * buffer->cell_size;
    size_t stride = stride_of(buffer), alignment = MIN(buffer->cell_size & -buffer->cell_size, 4);
    if (level_size(MAX(row, stride), buffer->height, buffer->depth) > MAX_ALLOCATION_BYTES)
        return fail(RSBUILD_ERROR_TOO_LARGE, "a buffer spans more than 2 GiB less 64 KiB");
    if (stride < row) return fail(RSBUILD_ERROR_STRIDE, "a buffer's stride is less than width * cell_size");
    if (((uintptr_t)buffer->data | stride) & (alignment - 1))
        return fail(RSBUILD_ERROR_ALIGNMENT, "a buffer's data or stride is not aligned for its cells");
    return RSBUILD_OK;
}

static struct element *described_element(const rsbuild_element *description) {
    if (description->type) return new_element(description->type, description->kind, description->lanes);

    size_t count = description->field_count;
    for (size_t i = 0; i < count; i++) {
        const rsbuild_field *field = description->fields ? &description->fields[i] : NULL;
        if (!field || !field->name || !field->element) return fail(RSBUILD_ERROR_NULL, "a field is NULL"), NULL;
    }
    struct element *element = new_struct(description->fields, count, description->size);
    for (size_t i = 0; element && i < count; i++) {
        struct element *field = described_element(description->fields[i].element);
        element->fields[i] = field;
        if (!field) {
            release(element);
            return NULL;
        }
    }
    return element;
}

static struct type *described_type(const rsbuild_buffer *buffer) {
    if (check_shape(buffer)) return NULL;
    if (buffer->yuv && (!is_yuv_format(buffer->yuv) || buffer->cell_size != 1 || !buffer->height || buffer->depth))
        return fail(RSBUILD_ERROR_VALUE, "a YUV buffer needs a known format, two dimensions and cells of a byte"), NULL;
    rsbuild_element untyped = {.size = buffer->cell_size};
    struct element *element = described_element(buffer->element ? buffer->element : &untyped);
    struct type *type = NULL;
    if (element && element->size != buffer->cell_size)
        fail(RSBUILD_ERROR_CELL_SIZE, "a buffer's element and cell_size disagree");
    else if (element)
        type = new_type(element, buffer->width, buffer->height, buffer->depth, false, false, buffer->yuv);
    release(element);
    return type;
}

static struct allocation *described_allocation(const rsbuild_buffer *buffer) {
    struct type *type = check_buffer(buffer) ? NULL : described_type(buffer);
    if (!type) return NULL;
    struct allocation *allocation = new_allocation(type, USAGE_SCRIPT | USAGE_TEXTURE, buffer->data, stride_of(buffer));
    release(type);
    if (allocation && buffer->yuv == RSBUILD_YUV_420_888 && adopt_planes(allocation, (const rsbuild_frame *)buffer)) {
        release(allocation);
        return NULL;
    }
    if (allocation && buffer->hold) {
        allocation->hold = buffer->hold;
        allocation->user = buffer->user;
        begin_callback();
        buffer->hold(buffer->user, 1);
        end_callback();
    }
    return allocation;
}

static struct sampler *described_sampler(const rsbuild_sampler *description) {
    struct sampler *sampler = new_object(SAMPLER, sizeof *sampler);
    if (!sampler) return NULL;
    sampler->minification = description->minification;
    sampler->magnification = description->magnification;
    sampler->wrap_s = description->wrap_s;
    sampler->wrap_t = description->wrap_t;
    sampler->wrap_r = RSBUILD_WRAP;
    sampler->anisotropy = description->anisotropy;
    return sampler;
}

/* NULL describes no object, and is no error. */
static void *described_object(enum kind kind, const void *description) {
    if (!description) return NULL;
    switch (kind) {
    case ELEMENT: return described_element(description);
    case TYPE: return described_type(description);
    case SAMPLER: return described_sampler(description);
    case SCRIPT: return retain((void *)(uintptr_t)description);
    default: return described_allocation(description);
    }
}
