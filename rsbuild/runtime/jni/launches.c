/* Java's launches of kernels and reductions. */

struct operands {
    rsbuild_buffer room[MAX_INPUTS + 1];
    const rsbuild_buffer *buffers[MAX_INPUTS + 1];
    rsbuild_range range;
};

static const rsbuild_buffer *operand(JNIEnv *env, uint32_t id, rsbuild_buffer *room) {
    struct allocation *allocation = usable(env, optional_object(id, ALLOCATION));
    reach(allocation);
    return describe((handle){.object = allocation}, room);
}

/* Old classes pass an input and an output whichever of them the kernel takes. A spare one still gives the size. */
static void gather(JNIEnv *env, struct operands *to, const struct kernel *kernel, const uint32_t *inputs,
                   uint32_t count, uint32_t output, struct script_call call) {
    if (count != kernel->input_count && !((kernel->old_style || !kernel->input_count) && count <= 1))
        return (void)fail(RSBUILD_ERROR_VALUE, "a launch has another number of inputs than its kernel");
    memset(to->buffers, 0, sizeof to->buffers);
    const rsbuild_buffer *model = operand(env, output, &to->room[MAX_INPUTS]);
    if (kernel->has_output) {
        to->buffers[kernel->input_count] = model;
        will_write(output);
    }
    for (uint32_t i = 0; i < count; i++) {
        const rsbuild_buffer *input = operand(env, inputs[i], &to->room[i]);
        if (i < kernel->input_count) to->buffers[i] = input;
        if (input) model = input;
    }
    to->range = clipped(&call, model);
    if (!model || kernel->input_count || kernel->has_output) return;
    if (!to->range.x_end) to->range.x_end = model->width;
    if (!to->range.y_end) to->range.y_end = model->height;
    if (!to->range.z_end) to->range.z_end = model->depth;
}

static void gather_arrays(JNIEnv *env, struct operands *to, const struct kernel *kernel, jobject ins, uint32_t output,
                          jobject range) {
    uint32_t inputs[MAX_INPUTS], count = length_of(env, ins);
    struct script_call call = {0};
    if (count > MAX_INPUTS) return (void)fail(RSBUILD_ERROR_VALUE, "a launch has more than 8 inputs");
    copy_from_array(env, inputs, ins, sizeof *inputs, count * sizeof *inputs);
    if (range) copy_from_array(env, &call.range, range, sizeof(uint32_t), sizeof call.range);
    if (!failed()) gather(env, to, kernel, inputs, count, output, call);
}

static const struct kernel *kernel_of(const struct instance *instance, uint32_t slot) {
    return instance && !check_slot(slot, instance->script->kernel_count) ? &instance->script->kernels[slot] : NULL;
}

static void launch_kernel(JNIEnv *env, uint32_t slot, const struct operands *operands, jobject data, uint32_t size) {
    const struct kernel *kernel = &library.current->script->kernels[slot];
    const struct value *user_data = kernel->user_data;
    size_t least = user_data ? user_data->size : 0;
    char *packed = size || least ? block_from_bytes(env, data, size, least) : NULL;
    if (packed && user_data) {
        visit_objects(packed, user_data, id_to_object);
        visit_objects(packed, user_data, reach_at);
    }
    prepare_to_run(env, kernel->expand, kernel->needs);
    struct request request = {slot, operands->buffers, packed, size, &operands->range};
    if (!failed()) for_each(library.current, request, false);
    free(packed);
}

NATIVE(void, forEach, int32_t script, int32_t slot, int32_t in, int32_t out) {
    const struct kernel *kernel = kernel_of(begin_for(script), slot);
    struct operands operands;
    if (kernel) gather(env, &operands, kernel, &(uint32_t){in}, in != 0, out, (struct script_call){0});
    if (!failed()) launch_kernel(env, slot, &operands, NULL, 0);
    end(env);
}

NATIVE(void, forEachWith, int32_t script, int32_t slot, jobject ins, int32_t out, jobject data, int32_t size,
       jobject range) {
    const struct kernel *kernel = kernel_of(begin_for(script), slot);
    struct operands operands;
    if (kernel) gather_arrays(env, &operands, kernel, ins, out, range);
    if (!failed()) launch_kernel(env, slot, &operands, data, size);
    end(env);
}

/* The result fills the first cells of `out`. */
static void reduce_into(JNIEnv *env, uint32_t slot, jobject ins, const struct allocation *out, jobject range) {
    const struct reduction *reduction = &library.current->script->reductions[slot];
    struct operands operands;
    gather_arrays(env, &operands, &reduction->accumulate, ins, 0, range);
    if ((uint64_t)out->levels[0].width * out->cell_size < reduction->result_size || holds_objects(out->type->element))
        fail(RSBUILD_ERROR_CELL_SIZE, "an allocation cannot hold the reduction's result");
    prepare_to_run(env, reduction->accumulate.expand, reduction->accumulate.needs);
    if (!failed()) reduce(slot, operands.buffers, out->levels[0].data, reduction->result_size, &operands.range);
}

NATIVE(void, reduce, int32_t script, int32_t slot, jobject ins, int32_t out_id, jobject range) {
    const struct instance *instance = begin_for(script);
    const struct allocation *out = usable(env, unless_window(object_of(out_id, ALLOCATION)));
    if (!failed() && !check_slot(slot, instance->script->reduction_count)) reduce_into(env, slot, ins, out, range);
    end_and_send(env);
}
