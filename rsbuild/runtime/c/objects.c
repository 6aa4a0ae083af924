/* Elements, types, allocations and their reference counts. A maker returns one reference, or NULL after fail(). */

enum { OBJECT_BYTES = sizeof(struct allocation) }; /* what each counts for: the most that one takes */

static void *new_object(enum kind kind, size_t size) {
    struct instance *owner = library.owner ? library.owner : library.current;
    struct object *object = calloc(1, size);
    if (!object) return out_of_memory(), NULL;
    pthread_mutex_lock(&owner->objects_mutex);
    *object = (struct object){1, kind, owner, owner->objects, &owner->objects};
    count_bytes(OBJECT_BYTES);
    if (object->next) object->next->link = &object->next;
    IN_ORDER();
    owner->objects = object;
    pthread_mutex_unlock(&owner->objects_mutex);
    return object;
}

/* Frees an object, but not those that it refers to. */
static void dispose(struct object *object) {
    if (object->owner) {
        pthread_mutex_lock(&object->owner->objects_mutex);
        *object->link = object->next;
        if (object->next) object->next->link = object->link;
        pthread_mutex_unlock(&object->owner->objects_mutex);
        count_bytes(-OBJECT_BYTES);
    }
    if (object->kind == ALLOCATION) {
        struct allocation *allocation = (struct allocation *)object;
        free(allocation->storage);
        count_bytes(-(ptrdiff_t)allocation->counted_bytes);
        if (allocation->hold) {
            begin_callback();
            allocation->hold(allocation->user, -1);
            end_callback();
        }
    }
    free(object);
}

static void *retain(void *object) {
    if (object) __atomic_add_fetch(&((struct object *)object)->references, 1, __ATOMIC_RELAXED);
    return object;
}

/* An adapter's cells are its parent's, and hold nothing for it. */
static void visit_cells(struct allocation *allocation, handle_visitor *visit) {
    const struct element *element = allocation->type->element;
    if (!allocation->storage || !holds_objects(element)) return;
    size_t size = allocation->face_size * (allocation->faces ? 6 : 1);
    visit_handles(allocation->storage, size / element->size, element, visit);
}

static void release_contents(struct allocation *allocation) {
    if (counts_cells()) visit_cells(allocation, release_at);
    release(allocation->type);
    release(allocation->parent);
    release(allocation->earlier);
}

/* Finishing a script runs its code, which cannot happen in the middle of another's. */
static void finish_later(struct instance *instance) {
    do instance->object.next = (struct object *)LOAD(library.unreferenced);
    while (!SWAP_IF(library.unreferenced, (struct instance *)instance->object.next, instance));
}

static void release_at_once(void *pointer) {
    struct object *object = pointer;
    if (__atomic_sub_fetch(&object->references, 1, __ATOMIC_ACQ_REL)) return;
    if (object->kind == SCRIPT && ((struct instance *)object)->script) return finish_later(pointer);
    if (object->kind == ALLOCATION) release_contents(pointer);
    if (object->kind == TYPE) release(((struct type *)object)->element);
    if (object->kind == ELEMENT) {
        struct element *element = pointer;
        for (uint32_t i = 0; i < element->field_count; i++) release(element->fields[i]);
    }
    dispose(object);
}

static void release(void *object) {
    if (object && !(library.java && library.java->take_reference(object))) release_at_once(object);
}

/* Puts a reference that the caller owns into a handle. */
static void replace(handle *place, void *object) {
    void *old = place->object;
    *place = (handle){.object = object};
    release(old);
}

static struct element *new_element(uint32_t type, uint32_t kind, uint32_t lanes) {
    static const uint8_t sizes[] = ELEMENT_SIZES;
    uint32_t size = type < sizeof sizes ? sizes[type] : type >= FIRST_OBJECT_TYPE ? sizeof(handle) : 0;
    if (!size || lanes < 1 || lanes > 4)
        return fail(RSBUILD_ERROR_VALUE, "an element has no valid type or lanes"), NULL;
    if (type <= RSBUILD_BOOL) size *= lanes == 3 ? 4 : lanes;
    struct element *element = new_object(ELEMENT, sizeof *element);
    if (element) {
        element->type = type;
        element->kind = kind;
        element->lanes = lanes;
        element->size = size;
    }
    return element;
}

static void *take(char **room, size_t size) { return (*room += size) - size; }

/* With everything but the fields' elements, which the caller fills in. */
static struct element *new_struct(const rsbuild_field *fields, size_t count, uint32_t cell_size) {
    size_t size = sizeof(struct element) + count * (2 * sizeof(void *) + 3 * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) size += strlen(fields[i].name) + 1;
    struct element *element = new_object(ELEMENT, size);
    if (!element) return NULL;
    char *room = (char *)(element + 1);
    element->lanes = 1;
    element->size = cell_size;
    element->field_count = (uint32_t)count;
    element->fields = take(&room, count * sizeof(void *));
    element->field_names = take(&room, count * sizeof(void *));
    element->field_counts = take(&room, count * sizeof(uint32_t));
    element->field_name_sizes = take(&room, count * sizeof(uint32_t));
    element->field_offsets = take(&room, count * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        size_t name_size = strlen(fields[i].name) + 1;
        element->field_names[i] = memcpy(take(&room, name_size), fields[i].name, name_size);
        element->field_name_sizes[i] = (uint32_t)name_size;
        element->field_counts[i] = MAX(fields[i].count, 1);
        element->field_offsets[i] = fields[i].offset;
    }
    return element;
}

static struct type *new_type(struct element *element, uint32_t width, uint32_t height, uint32_t depth, bool mipmaps,
                             bool faces, uint32_t yuv) {
    struct type *type = new_object(TYPE, sizeof *type);
    if (!type) return NULL;
    type->element = retain(element);
    type->width = width;
    type->height = height;
    type->depth = depth;
    type->mipmaps = mipmaps;
    type->faces = faces;
    type->yuv = yuv;
    uint32_t halvings = 31 - __builtin_clz(width | height | depth | 1);
    type->level_count = yuv ? 3 : mipmaps ? MIN(halvings + 1, MAX_LEVELS) : 1;
    return type;
}

/* A dimension at a level of detail. One that a type lacks stays 0. */
static uint32_t shrunk(uint32_t size, uint32_t level) { return size ? MAX(size >> level, 1) : 0; }

/* Sets the dimensions and stride of each level, puts its offset in `offsets`, and returns the size of one face. */
static uint64_t lay_out(struct allocation *allocation, uint64_t stride, size_t row_alignment,
                        uint64_t offsets[MAX_LEVELS]) {
    const struct type *type = allocation->type;
    struct level *levels = allocation->levels;
    levels[0] = (struct level){NULL, (size_t)stride, type->width, type->height, type->depth};
    uint64_t size = level_size(stride, type->height, type->depth);
    if (type->yuv) return lay_out_chroma(allocation, size, offsets);
    for (uint32_t i = 1; i < type->level_count; i++) {
        uint32_t width = MAX(type->width >> i, 1), height = shrunk(type->height, i), depth = shrunk(type->depth, i);
        levels[i] = (struct level){NULL, ROUND_UP(width * allocation->cell_size, row_alignment), width, height, depth};
        offsets[i] = size;
        size += level_size(levels[i].stride, height, depth);
    }
    return size;
}

/* Over `data` if there is any, and otherwise with zeroed storage of its own. A stride of 0 pads every level's rows. */
static struct allocation *new_allocation(struct type *type, uint32_t usage, char *data, size_t stride) {
    struct allocation *allocation = new_object(ALLOCATION, sizeof *allocation);
    if (!allocation) return NULL;
    allocation->type = retain(type);
    allocation->usage = usage;
    allocation->yuv = type->yuv;
    allocation->cell_size = type->element->size;
    allocation->mipmaps = type->mipmaps;
    allocation->faces = type->faces;
    allocation->level_count = type->level_count;
    allocation->face_count = type->faces;

    uint64_t offsets[MAX_LEVELS] = {0}, row = (uint64_t)type->width * allocation->cell_size;
    size_t alignment = stride || holds_objects(type->element) ? 1 : ROW_ALIGNMENT; /* handles are counted in one run */
    uint64_t face_size = lay_out(allocation, stride ? stride : ROUND_UP(row, alignment), alignment, offsets);
    uint64_t size = type->faces ? 6 * face_size : face_size;
    if (size > MAX_ALLOCATION_BYTES) {
        release(allocation);
        fail(RSBUILD_ERROR_TOO_LARGE, "an allocation is larger than 2 GiB");
        return NULL;
    }
    if (!data && !(data = allocation->storage = aligned_block((size_t)size))) {
        release(allocation);
        out_of_memory();
        return NULL;
    }
    allocation->face_size = (size_t)face_size;
    count_bytes((ptrdiff_t)(allocation->counted_bytes = (size_t)size));
    for (uint32_t i = 0; i < type->level_count; i++) allocation->levels[i].data = data + offsets[i];
    if (type->level_count == 1) give_no_colour(allocation);
    return allocation;
}

static rsbuild_buffer buffer_of(const struct allocation *allocation) {
    const struct level *level = allocation->levels;
    return (rsbuild_buffer){.data = level->data,
                            .stride = level->stride,
                            .width = level->width,
                            .height = level->height,
                            .depth = level->depth,
                            .cell_size = allocation->cell_size,
                            .yuv = allocation->yuv == RSBUILD_YUV_420_888 ? 0 : allocation->yuv, /* luma alone */
                            .hold = allocation->hold,
                            .user = allocation->user};
}
