/* A bitmap's pixels go when the application recycles it, and an adapter's cells when its parent is resized or recycled.
 * So a call first secures each allocation that it can reach, by whatever way. One whose memory is gone is lost for
 * good, and gets zeros of its own: scripts often keep an earlier picture that they never look at again. */

static void lose(struct allocation *allocation) {
    struct level *level = allocation->levels;
    size_t size = (size_t)level_size(level->stride, level->height, level->depth);
    char *zeros = aligned_block(size);
    if (!zeros) return (void)out_of_memory();
    count_bytes((ptrdiff_t)size - (ptrdiff_t)allocation->counted_bytes);
    allocation->storage = level->data = zeros;
    allocation->face_size = allocation->counted_bytes = size;
    allocation->is_lost = true;
    allocation->moves++;
    library.moves++;
}

/* Its memory then stays until the call ends. */
static void secure(JNIEnv *env, struct allocation *allocation) {
    if (allocation->is_lost) return;
    struct allocation *parent = allocation->parent;
    if (parent) secure(env, parent);
    if (parent ? parent->moves != allocation->moves : !lock_for_call(env, allocation)) lose(allocation);
}

/* For an allocation that the call is sure to use. Returns its argument, or NULL after a failure. */
ONE_COPY struct allocation *usable(JNIEnv *env, struct allocation *allocation) {
    if (allocation) secure(env, allocation);
    if (allocation && allocation->is_lost) fail(RSBUILD_ERROR_VALUE, LOST);
    return failed() ? NULL : allocation;
}

static void check_needs_are_not_lost(const struct instance *instance, const struct need *needs) {
    const struct script *script = instance->script;
    for (const struct need *need = needs; need && need->variable; need++)
        for (size_t slot = 0; slot < script->variable_count; slot++) {
            const struct value *variable = &script->variables[slot];
            if (variable->place != (uintptr_t)need->variable) continue;
            const struct allocation *needed = variable->kind == POINTER ? instance->bound[slot] : *need->variable;
            if (needed && needed->is_lost) fail(RSBUILD_ERROR_VALUE, LOST);
        }
}

/* Ends the walk that the caller has begun, by reaching the objects that it gives the current script. */
static void secure_all_within_reach(JNIEnv *env, const struct need *needs) {
    struct instance *instance = library.current;
    reach(instance);
    walk_on_from(reached, reach_at);
    for (struct object *object = end_walk(); object; object = object->next_reached) {
        if (object->kind == ALLOCATION) secure(env, (struct allocation *)object);
        /* Instances of one script share the place of their variables, which a kernel can only swap on one thread. */
        const struct instance *other = object->kind == SCRIPT ? (struct instance *)object : instance;
        if (other != instance && other->program == instance->program) instance->threads = 1;
    }
    check_needs_are_not_lost(instance, needs);
    make_resident(instance); /* for the bound pointers */
}
