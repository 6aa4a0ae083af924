/* What scripts do with objects: assign, create and copy. */

static void set_object(handle *place, handle source) {
    if (library.java) library.java->note_handle(place);
    replace(place, retain(source.object));
}

static void clear_object(handle *place) { replace(place, NULL); }
static bool is_object(handle source) { return source.object; }

#define OBJECT_FUNCTIONS(type) \
    ALIAS(_Z11rsSetObjectP##type##S_, set_object) \
    ALIAS(_Z13rsClearObjectP##type, clear_object) \
    ALIAS(_Z10rsIsObject##type, is_object)
OBJECT_FUNCTIONS(10rs_element)
OBJECT_FUNCTIONS(7rs_type)
OBJECT_FUNCTIONS(13rs_allocation)
OBJECT_FUNCTIONS(10rs_sampler)
OBJECT_FUNCTIONS(9rs_script)
OBJECT_FUNCTIONS(7rs_mesh)
OBJECT_FUNCTIONS(7rs_font)
OBJECT_FUNCTIONS(19rs_program_fragment)
OBJECT_FUNCTIONS(17rs_program_vertex)
OBJECT_FUNCTIONS(17rs_program_raster)
OBJECT_FUNCTIONS(16rs_program_store)

/* Front ends never release an element or type that is only a temporary. Sharing equal ones, as RenderScript does,
 * keeps that from adding up. This takes a new object, and returns it or its older twin. */
static void *shared(void *made, size_t size) {
    struct object *object = made, *twin;
    if (!object) return NULL;
    pthread_mutex_lock(&object->owner->objects_mutex);
    object->shareable = true;
    for (twin = object->next; twin; twin = twin->next) {
        uint32_t count = LOAD(twin->references);
        if (!twin->shareable || twin->kind != object->kind || !count) continue;
        if (memcmp((char *)twin + STATE_OFFSET, (char *)object + STATE_OFFSET, size - STATE_OFFSET)) continue;
        if (__atomic_compare_exchange_n(&twin->references, &count, count + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    }
    pthread_mutex_unlock(&object->owner->objects_mutex);
    if (twin) release(object);
    return twin ? twin : object;
}

/* Arguments that RenderScript refuses give a null handle and no error: scripts test for it with rsIsObject. */

EXPORT(returned_handle, _Z15rsCreateElementiibj, uint32_t type, uint32_t kind, bool normalized, uint32_t lanes) {
    (void)normalized;
    pthread_mutex_lock(&library.sharing_mutex);
    void *element = shared(new_element(type, kind, lanes), sizeof(struct element));
    pthread_mutex_unlock(&library.sharing_mutex);
    return RETURNED(element);
}

EXPORT(returned_handle, _Z12rsCreateType10rs_elementjjjbb13rs_yuv_format, handle element, uint32_t width,
       uint32_t height, uint32_t depth, bool mipmaps, bool faces, uint32_t yuv) {
    bool known_yuv = !yuv || is_yuv_format(yuv);
    bool flat = height && !depth, shaped = (width || !height) && (height || !depth);
    if (!element.object || !known_yuv || !shaped || ((mipmaps || faces || yuv) && !flat) || (yuv && (mipmaps || faces)))
        return RETURNED(NULL);
    pthread_mutex_lock(&library.sharing_mutex);
    void *type = shared(new_type(element.object, width, height, depth, mipmaps, faces, yuv), sizeof(struct type));
    pthread_mutex_unlock(&library.sharing_mutex);
    return RETURNED(type);
}

EXPORT(returned_handle, _Z18rsCreateAllocation7rs_type28rs_allocation_mipmap_controljPv, handle type,
       uint32_t mipmap_control, uint32_t usage, void *unused) {
    (void)unused;
    if (!type.object || usage & ~(uint32_t)(USAGE_SCRIPT | USAGE_TEXTURE)) return RETURNED(NULL);
    struct allocation *allocation = new_allocation(type.object, usage, NULL, 0);
    if (allocation) allocation->mipmap_control = mipmap_control;
    return RETURNED(allocation);
}

EXPORT(returned_handle, _Z15rsGetAllocationPKv, const void *pointer) {
    for (const struct program *program = library.programs; program; program = program->next) {
        const struct instance *instance = LOAD(program->resident);
        for (size_t i = 0; instance && i < program->script->variable_count; i++)
            if (instance->bound[i] && instance->bound[i]->levels[0].data == pointer)
                return RETURNED(retain(instance->bound[i]));
    }
    return RETURNED(NULL);
}

static void copy_box(struct box to, struct box from) {
    if (library.in_kernel) return (void)fail(RSBUILD_ERROR_SCRIPT, "a kernel called rsAllocationCopy");
    struct region target, source;
    if (!locate(to, &target) || !locate(from, &source) || !same_cells(target.element, source.element))
        return (void)fail(RSBUILD_ERROR_SCRIPT, "rsAllocationCopy got a range outside an allocation, or unlike cells");
    copy_region(&target, &source);
}

EXPORT(void, _Z23rsAllocationCopy1DRange13rs_allocationjjjS_jj, handle to, uint32_t to_x, uint32_t to_level,
       uint32_t count, handle from, uint32_t from_x, uint32_t from_level) {
    copy_box((struct box){to.object, to_x, 0, 0, to_level, 0, count, 1},
             (struct box){from.object, from_x, 0, 0, from_level, 0, count, 1});
}

EXPORT(void, _Z23rsAllocationCopy2DRange13rs_allocationjjj26rs_allocation_cubemap_facejjS_jjjS0_, handle to,
       uint32_t to_x, uint32_t to_y, uint32_t to_level, uint32_t to_face, uint32_t width, uint32_t height, handle from,
       uint32_t from_x, uint32_t from_y, uint32_t from_level, uint32_t from_face) {
    if (!height) return; /* a box would take that for a run */
    copy_box((struct box){to.object, to_x, to_y, 0, to_level, to_face, width, height},
             (struct box){from.object, from_x, from_y, 0, from_level, from_face, width, height});
}

/* Only Java has a Surface to exchange an allocation with. Elsewhere the application sees its memory at once. */
static void exchange(handle allocation, bool sending) {
    if (library.in_kernel)
        fail(RSBUILD_ERROR_SCRIPT, "a kernel called rsAllocationIoSend or rsAllocationIoReceive");
    else if (library.java && allocation.object)
        library.java->exchange(allocation.object, sending);
}
EXPORT(void, _Z18rsAllocationIoSend13rs_allocation, handle allocation) { exchange(allocation, true); }
EXPORT(void, _Z21rsAllocationIoReceive13rs_allocation, handle allocation) { exchange(allocation, false); }

/* For the intrinsics' script: where an allocation's cells are, as plane 0, or a frame's U and V, as planes 1 and 2.
 * Plain cells have only plane 0. `step` is the distance in bytes from one cell to the next. */
void *rsbuild_locate(const handle *cells, int plane, size_t *stride, size_t *step) {
    const struct allocation *allocation = cells->object;
    if (plane && !allocation->yuv) return NULL;
    *stride = allocation->levels[plane].stride;
    *step = plane ? allocation->yuv_step : allocation->cell_size;
    return allocation->levels[plane].data;
}
