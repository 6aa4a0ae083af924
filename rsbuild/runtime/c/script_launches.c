/* rsForEach: launches that a script makes, of its own kernels or of another script's root. */

struct script_call {
    uint32_t strategy;
    rsbuild_range range;
};

/* RenderScript cuts a range down to the allocation, if there is one, and ignores a start that has no end. */
static void clip(uint32_t *begin, uint32_t *end, uint32_t size) {
    *end = MIN(*end, size);
    if (!*end) *begin = 0;
}

static rsbuild_range clipped(const struct script_call *call, const rsbuild_buffer *buffer) {
    if (!call) return (rsbuild_range){0};
    rsbuild_range range = call->range;
    clip(&range.x_begin, &range.x_end, buffer ? buffer->width : UINT32_MAX);
    clip(&range.y_begin, &range.y_end, buffer ? buffer->height : UINT32_MAX);
    clip(&range.z_begin, &range.z_end, buffer ? buffer->depth : UINT32_MAX);
    return range;
}

static const rsbuild_buffer *describe(handle allocation, rsbuild_buffer *room) {
    if (!allocation.object) return NULL;
    *room = buffer_of(allocation.object);
    return room;
}

EXPORT(void, _Z17rsForEachInternaliP14rs_script_calliiP13rs_allocation, uint32_t slot, const struct script_call *call,
       int has_output, uint32_t input_count, const handle *allocations) {
    rsbuild_buffer room[MAX_INPUTS + 1];
    const rsbuild_buffer *buffers[MAX_INPUTS + 1] = {0};
    void *held[MAX_INPUTS + 1];
    if (input_count > MAX_INPUTS) return (void)fail(RSBUILD_ERROR_SCRIPT, "rsForEach got more than 8 inputs");
    uint32_t count = input_count + !!has_output;
    for (uint32_t i = 0; i < count; i++) {
        buffers[i] = describe(allocations[i], &room[i]);
        held[i] = retain(allocations[i].object);
    }
    rsbuild_range range = clipped(call, buffers[0]);
    for_each(library.current, (struct request){slot, buffers, NULL, 0, &range}, true);
    for (uint32_t i = 0; i < count; i++) release(held[i]);
}

/* Gives an instance's root those of `in` and `out` that it takes. */
ONE_COPY void launch_root(struct instance *instance, const rsbuild_buffer *in, const rsbuild_buffer *out,
                          struct request request) {
    const struct script *script = instance->script;
    bool takes_input = script->kernel_count && script->kernels[0].input_count;
    const rsbuild_buffer *buffers[MAX_INPUTS + 1] = {takes_input ? in : out, takes_input ? out : NULL};
    request.buffers = buffers;
    for_each(instance, request, true);
}

static bool others_may_be_running(void) { return library.in_kernel && !library.on_one_thread; }

/* Other threads may be running whatever has run during this launch, so the variables of those scripts must stay. */
static bool make_resident_within_kernel(struct instance *instance) {
    struct program *program = instance->program;
    pthread_mutex_lock(&library.sharing_mutex);
    if (program->needed_by != library.launches) {
        make_resident(instance);
        program->needed_by = library.launches;
    }
    bool is_resident = program->resident == instance;
    pthread_mutex_unlock(&library.sharing_mutex);
    return is_resident;
}

/* Runs the root of an instance of this library in the middle of a call, and returns how that launch went. */
static rsbuild_status launch_within_call(struct instance *target, const rsbuild_buffer *in, const rsbuild_buffer *out,
                                         struct request request) {
    struct instance *caller = library.current;
    if (others_may_be_running()) { /* they share `current`, so the caller answers for this launch */
        if (!make_resident_within_kernel(target))
            return fail(RSBUILD_ERROR_SCRIPT, "a kernel launched another instance of a script that is running");
        launch_root(target, in, out, request);
        return LOAD(caller->status);
    }
    rsbuild_status earlier = target->status;
    switch_to(target);
    target->status = RSBUILD_OK;
    launch_root(target, in, out, request);
    rsbuild_status status = target->status;
    target->status = earlier;
    switch_to(caller);
    return status;
}

/* Runs a root for another library. */
static rsbuild_status serve(struct instance *instance, const rsbuild_buffer *in, const rsbuild_buffer *out,
                            struct request request, struct errand *visitor) {
    notice_fork();
    thread_t self = pthread_self();
    if (LOAD(library.in_callback) == self) return refuse_callback(instance);
    struct errand *own = lock_or_borrow(visitor);
    if (!own) {
        begin_call(instance);
        launch_root(instance, in, out, request);
        return leave();
    }
    thread_t caller = LOAD(library.caller), borrower = LOAD(library.borrower);
    STORE(library.caller, self);
    STORE(library.borrower, self);
    rsbuild_status status = launch_within_call(instance, in, out, request);
    STORE(library.caller, caller);
    STORE(library.borrower, borrower);
    RELEASE(library.errand, own);
    return status;
}

/* Where `data` will be once the instance's variables, which it may be one of, have been swapped out. */
static const void *saved_place(const struct instance *instance, const char *data) {
    const struct script *script = instance->script;
    if (data >= script->data && data < script->data_end) return instance->saved + (data - script->data);
    if (data >= script->bss && data < script->bss_end)
        return instance->saved + data_size(script) + (data - script->bss);
    return data;
}

EXPORT(void, _Z9rsForEach9rs_script13rs_allocationS0_PKvjPK14rs_script_call, handle script, handle input, handle output,
       const void *user_data, uint32_t user_data_size, const struct script_call *call) {
    struct instance *caller = library.current, *target = script.object;
    if (!target || !LOAD(target->script))
        return (void)fail(RSBUILD_ERROR_SCRIPT, "rsForEach got a script that is unset or destroyed");
    rsbuild_buffer room[2];
    const rsbuild_buffer *in = describe(input, &room[0]), *out = describe(output, &room[1]);
    rsbuild_range range = clipped(call, in ? in : out);
    struct request request = {0, NULL, user_data, user_data_size, &range};
    if (target == caller) return launch_root(target, in, out, request);

    /* The launch may lead to another instance of the caller's script, and so swap the caller's variables out. */
    if (caller->program->instances > 1 && !others_may_be_running() && saved_place(caller, user_data) != user_data) {
        save_variables(caller);
        request.user_data = saved_place(caller, user_data);
    }
    rsbuild_status status;
    if (target->serve != serve) {
        struct errand errand;
        begin_errand(&errand);
        status = target->serve(target, in, out, request, &errand);
        end_errand(&errand);
    } else {
        retain(target); /* its kernel may clear the handle */
        status = launch_within_call(target, in, out, request);
        release(target);
    }
    if (status) fail(status, "a launch of another script failed");
}

#define FOR_EACH _Z9rsForEach9rs_script13rs_allocationS0_PKvjPK14rs_script_call
EXPORT(void, _Z9rsForEach9rs_script13rs_allocationS0_, handle script, handle in, handle out) {
    FOR_EACH(script, in, out, NULL, 0, NULL);
}
EXPORT(void, _Z9rsForEach9rs_script13rs_allocationS0_PKv, handle script, handle in, handle out, const void *data) {
    FOR_EACH(script, in, out, data, 0, NULL);
}
EXPORT(void, _Z9rsForEach9rs_script13rs_allocationS0_PKvj, handle script, handle in, handle out, const void *data,
       uint32_t size) {
    FOR_EACH(script, in, out, data, size, NULL);
}
EXPORT(void, _Z9rsForEach9rs_script13rs_allocationS0_PKvPK14rs_script_call, handle script, handle in, handle out,
       const void *data, const struct script_call *call) {
    FOR_EACH(script, in, out, data, 0, call);
}
