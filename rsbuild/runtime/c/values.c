/* Variables and invokables. */

static rsbuild_status check_slot(uint32_t slot, size_t count) {
    return slot < count ? RSBUILD_OK : fail(RSBUILD_ERROR_VALUE, "the script has no such slot");
}

static rsbuild_status check_plain(const struct value *value, const void *data, size_t size) {
    if (!data) return fail(RSBUILD_ERROR_NULL, "a value is NULL");
    return size == value->size ? RSBUILD_OK
                               : fail(RSBUILD_ERROR_CELL_SIZE, "a value is not of the size that the script has");
}

/* `source` is a plain value, the description of an object, or an array of pointers to descriptions.
 * On failure the old value stays. */
static void store(const struct value *value, void *place, const void *source, size_t size) {
    if (value->kind == PLAIN) {
        if (!check_plain(value, source, size)) memcpy(place, source, size);
        return;
    }
    size_t count = MAX(value->count, 1);
    const void *const *descriptions = value->count ? source : &source;
    void **objects = calloc(count, sizeof *objects);
    if (!objects) return (void)out_of_memory();
    for (size_t i = 0; descriptions && i < count; i++) {
        objects[i] = described_object(value->kind, descriptions[i]);
        struct allocation *allocation = value->frame_readers ? objects[i] : NULL;
        if (allocation && !allocation->yuv) allocation->misreaders = value->frame_readers[i];
    }
    for (size_t i = 0; i < count; i++)
        library.current->status ? release(objects[i]) : replace((handle *)place + i, objects[i]);
    free(objects);
}

static rsbuild_status check_needs(const struct need *needs) {
    for (const struct need *need = needs; need && need->variable; need++)
        if (!*need->variable) return fail(RSBUILD_ERROR_NULL, need->problem);
    return RSBUILD_OK;
}

/* Takes over a reference. */
static void bind_allocation(uint32_t slot, struct allocation *allocation) {
    struct instance *instance = library.current;
    release(instance->bound[slot]);
    instance->bound[slot] = allocation;
    *(void **)instance->script->variables[slot].place = allocation ? allocation->levels[0].data : NULL;
}

static void bind_pointer(uint32_t slot, const rsbuild_buffer *buffer) {
    struct allocation *allocation = described_object(ALLOCATION, buffer);
    if (!library.current->status) bind_allocation(slot, allocation);
}

C_API rsbuild_status rsbuild_set(struct instance *instance, uint32_t slot, const void *source, size_t size) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    if (check_slot(slot, instance->script->variable_count)) return leave();
    const struct value *variable = &instance->script->variables[slot];
    if (variable->kind == POINTER)
        bind_pointer(slot, source);
    else
        store(variable, (void *)variable->place, source, size);
    return leave();
}

/* An allocation or a bound pointer reads as a rsbuild_buffer, which is all zeros if there is none. */
C_API rsbuild_status rsbuild_get(struct instance *instance, uint32_t slot, void *result, size_t size) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    if (check_slot(slot, instance->script->variable_count)) return leave();
    const struct value *variable = &instance->script->variables[slot];
    if (variable->kind == PLAIN) {
        if (!check_plain(variable, result, size)) memcpy(result, (void *)variable->place, size);
    } else if (variable->kind != POINTER && variable->kind != ALLOCATION) {
        fail(RSBUILD_ERROR_VALUE, "objects other than allocations cannot be read");
    } else if (!result) {
        fail(RSBUILD_ERROR_NULL, "a value is NULL");
    } else {
        for (size_t i = 0; i < MAX(variable->count, 1); i++) {
            const struct allocation *allocation =
                variable->kind == POINTER ? instance->bound[slot] : ((handle *)variable->place)[i].object;
            ((rsbuild_buffer *)result)[i] = allocation ? buffer_of(allocation) : (rsbuild_buffer){0};
        }
    }
    return leave();
}

struct argument {
    const void *source;
    size_t size;
};

C_API rsbuild_status rsbuild_invoke(struct instance *instance, uint32_t slot, const struct argument *arguments) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    if (check_slot(slot, instance->script->invokable_count)) return leave();
    const struct invokable *invokable = &instance->script->invokables[slot];
    const struct value *parameters = invokable->parameters;

    /* The script may overwrite its packet, so it gets a copy, and the original keeps the references. */
    size_t size = ROUND_UP(invokable->packet_size, CACHE_LINE);
    char *packet = aligned_block(2 * size);
    if (!packet) return out_of_memory(), leave();
    for (size_t i = 0; i < invokable->parameter_count; i++)
        store(&parameters[i], packet + parameters[i].place, arguments[i].source, arguments[i].size);
    check_needs(invokable->needs);
    check_frames((void (*)(void))invokable->function);
    if (!instance->status) invokable->function(memcpy(packet + size, packet, size), (uint32_t)invokable->packet_size);
    for (size_t i = 0; i < invokable->parameter_count; i++)
        for (size_t n = 0; parameters[i].kind != PLAIN && n < MAX(parameters[i].count, 1); n++)
            release(((handle *)(packet + parameters[i].place))[n].object);
    free(packet);
    return leave();
}
