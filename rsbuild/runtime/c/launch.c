/* Launches of kernels and reductions. A task is a row, or in one dimension a piece of the only row. */

enum {
    PIECE = 64,                /* cells; a multiple of every vector width */
    TILE_ROWS = 16,            /* with more, the processor no longer fetches ahead along the rows of the output */
    SMALLEST_TILED = 8,        /* rows, and SMALLEST_TILED_ROW cells in each, below which tiles gain nothing */
    SMALLEST_TILED_ROW = 192,
    SLICE = 1024,              /* the fewest cells that get an accumulator of their own */
    ACCUMULATOR_ROOM = 1 << 20 /* bytes, beyond which a reduction makes do with fewer slices */
};

struct launch {
    const struct kernel *kernel;
    struct context context; /* with the addresses of cell (0, 0, 0) */
    size_t strides[MAX_INPUTS + 1];
    uint32_t begin[3], end[3], tasks;
    bool answers;         /* if not, what NAME.expand returns is whatever was left in a register */
    bool has_loose_cells; /* which may be smaller than the kernel takes them to be */
    const struct reduction *reduction;
    char *accumulators;
    uint32_t slices;
};

static rsbuild_status choose_cells(struct launch *launch, const rsbuild_range *range) {
    static const rsbuild_range everything;
    if (!range) range = &everything;
    const struct extent *size = &launch->context.size;
    const uint32_t axes[3][3] = {{range->x_begin, range->x_end, size->x},
                                 {range->y_begin, range->y_end, size->y},
                                 {range->z_begin, range->z_end, size->z}};
    for (int i = 0; i < 3; i++) {
        uint32_t limit = MAX(axes[i][2], 1);
        launch->begin[i] = axes[i][0];
        launch->end[i] = axes[i][1] ? axes[i][1] : limit;
        if (launch->begin[i] >= launch->end[i] || launch->end[i] > limit)
            return fail(RSBUILD_ERROR_RANGE, "a launch range is empty or reaches outside the buffers");
    }
    uint32_t rows = (launch->end[1] - launch->begin[1]) * (launch->end[2] - launch->begin[2]);
    launch->tasks = size->y ? rows : (launch->end[0] - launch->begin[0] + PIECE - 1) / PIECE;
    return RSBUILD_OK;
}

/* A kernel with no input and no output has only the range to give it a size: that of its ends, as in RenderScript. */
static rsbuild_status choose_cells_without_buffers(struct launch *launch, const rsbuild_range *range) {
    if (!range || !range->x_end)
        return fail(RSBUILD_ERROR_RANGE, "a kernel with no input and no output needs a range with an x_end");
    uint32_t height = range->z_end ? MAX(range->y_end, 1) : range->y_end;
    if (range->x_end > MAX_ALLOCATION_BYTES || level_size(1, height, range->z_end) > MAX_ALLOCATION_BYTES)
        return fail(RSBUILD_ERROR_TOO_LARGE, "a launch range is wider, or has more rows, than any buffer may");
    launch->context.size = (struct extent){.x = range->x_end, .y = height, .z = range->z_end};
    return choose_cells(launch, range);
}

/* `buffers` holds the kernel's inputs and then its output. A script's own launches, which RenderScript does not
 * check, may give an old-style kernel cells of any size, or none. */
static rsbuild_status plan(struct launch *launch, const struct kernel *kernel, const rsbuild_buffer *const *buffers,
                           const rsbuild_range *range, bool from_script) {
    *launch = (struct launch){.kernel = kernel, .context.input_count = (uint32_t)kernel->input_count};
    struct context *context = &launch->context;
    launch->has_loose_cells = kernel->old_style && from_script;
    if (!kernel->expand) return fail(RSBUILD_ERROR_VALUE, "the script has no such kernel");
    if (check_needs(kernel->needs)) return RSBUILD_ERROR_NULL;
    if (check_frames(kernel->expand)) return RSBUILD_ERROR_VALUE;
    if (!kernel->input_count && !kernel->has_output) return choose_cells_without_buffers(launch, range);
    const rsbuild_buffer *model = NULL;
    for (size_t i = 0; i < kernel->input_count + kernel->has_output; i++) {
        const rsbuild_buffer *buffer = buffers[i];
        size_t cell_size = kernel->old_style && from_script ? 0 : kernel->cell_sizes[i];
        if (!buffer && kernel->old_style && !cell_size) continue;
        rsbuild_status status = check_buffer(buffer);
        if (status) return status;
        if (cell_size && buffer->cell_size != cell_size)
            return fail(RSBUILD_ERROR_CELL_SIZE, "a buffer's cells are not of the size that the kernel has");
        if (!model) model = buffer;
        if (buffer->width != model->width || MAX(buffer->height, 1) != MAX(model->height, 1) ||
            MAX(buffer->depth, 1) != MAX(model->depth, 1))
            return fail(RSBUILD_ERROR_DIMENSIONS, "the buffers of a launch differ in their dimensions");
        bool input = i < kernel->input_count;
        *(input ? &context->inputs[i] : context->outputs) = buffer->data;
        *(input ? &context->input_sizes[i] : context->output_sizes) = buffer->cell_size;
        launch->strides[input ? i : MAX_INPUTS] = stride_of(buffer);
    }
    if (!model) return fail(RSBUILD_ERROR_NULL, "a launch has no buffer");
    context->size = (struct extent){.x = model->width, .y = model->height, .z = model->depth};
    return choose_cells(launch, range);
}

/* Returns the kernel's answer, such as MAY_JOIN. */
static int visit_row(const struct launch *launch, struct context *context, uint32_t x, uint32_t end,
                     void *accumulator) {
    const struct context *origin = &launch->context;
    size_t row = (size_t)context->current.z * origin->size.y + context->current.y;
    for (uint32_t i = 0; i < origin->input_count; i++)
        if (origin->inputs[i])
            context->inputs[i] = origin->inputs[i] + row * launch->strides[i] + x * origin->input_sizes[i];
    if (origin->outputs[0])
        context->outputs[0] = origin->outputs[0] + row * launch->strides[MAX_INPUTS] + x * origin->output_sizes[0];
    void (*expand)(void) = launch->kernel->expand;
    if (accumulator) return ((int (*)(void *, uint32_t, uint32_t, void *))expand)(context, x, end, accumulator);
    return ((int (*)(void *, uint32_t, uint32_t, uint32_t))expand)(context, x, end, origin->output_sizes[0]);
}

/* Whether each row of the launch ends where the next begins, in every buffer. */
static bool rows_touch(const struct launch *launch) {
    const struct context *origin = &launch->context;
    size_t width = launch->end[0] - launch->begin[0];
    for (uint32_t i = 0; i < origin->input_count; i++)
        if (launch->strides[i] != width * origin->input_sizes[i]) return false;
    return launch->strides[MAX_INPUTS] == width * origin->output_sizes[0] && (origin->inputs[0] || origin->outputs[0]);
}

static size_t span_of(const struct context *context, size_t stride, size_t cell_size) {
    return ((size_t)context->size.y * MAX(context->size.z, 1) - 1) * stride + context->size.x * cell_size;
}

/* Asks a kernel that has answered MAY_TILE; see tile_rows.py. Returns 0 if the order of the rows could show. */
static uint32_t tile_width(const struct launch *launch) {
    const struct context *origin = &launch->context;
    uintptr_t out = (uintptr_t)origin->outputs[0];
    size_t stride = launch->strides[MAX_INPUTS], length = out ? span_of(origin, stride, origin->output_sizes[0]) : 0;
    for (uint32_t i = 0; i < origin->input_count; i++) {
        uintptr_t in = (uintptr_t)origin->inputs[i];
        bool is_same = in == out && launch->strides[i] == stride && origin->input_sizes[i] == origin->output_sizes[0];
        bool meets = in < out + length && out < in + span_of(origin, launch->strides[i], origin->input_sizes[i]);
        if (meets && !is_same) return 0;
    }
    uint32_t (*ask)(const void *, uint32_t, uint32_t, uint32_t) = (void *)launch->kernel->expand;
    return ask(origin, launch->end[0], launch->end[0], (uint32_t)length);
}

/* Visits `rows` rows from the current one on, a piece of each at a time. */
static void visit_tiles(const struct launch *launch, struct context *context, uint32_t rows, uint32_t width) {
    uint32_t top = context->current.y;
    for (uint32_t x = launch->begin[0], end; x < launch->end[0]; x = end) {
        end = launch->end[0] - x < width + width / 2 ? launch->end[0] : x + width;
        for (context->current.y = top; context->current.y < top + rows; context->current.y++)
            visit_row(launch, context, x, end, NULL);
    }
    context->current.y = top;
}

static void visit(const struct launch *launch, uint32_t first, uint32_t end, void *accumulator) {
    struct context context = launch->context;
    uint32_t left = launch->begin[0], right = launch->end[0], rows = launch->end[1] - launch->begin[1];
    if (!context.size.y)
        return (void)visit_row(launch, &context, left + first * PIECE, MIN(left + end * PIECE, right), accumulator);
    context.current.y = launch->begin[1] + first % rows;
    context.current.z = launch->begin[2] + first / rows;
    bool can_join = launch->answers && rows_touch(launch);
    bool can_tile = launch->answers && !launch->has_loose_cells && right - left >= SMALLEST_TILED_ROW;
    int answer = ONE_BY_ONE;
    for (uint32_t task = first, count; task < end; task += count) {
        uint32_t ahead = MIN(end - task, launch->end[1] - context.current.y);
        uint32_t width = can_tile && answer == MAY_TILE && ahead >= SMALLEST_TILED ? tile_width(launch) : 0;
        count = width ? MIN(ahead, TILE_ROWS) : can_join && answer == MAY_JOIN ? ahead : 1;
        if (width) visit_tiles(launch, &context, count, width);
        else answer = visit_row(launch, &context, left, left + count * (right - left), accumulator);
        if ((context.current.y += count) == launch->end[1]) {
            context.current.y = launch->begin[1];
            context.current.z++;
        }
    }
}

static void map_tasks(void *job, uint32_t first, uint32_t end, uint32_t worker) {
    (void)worker;
    visit(job, first, end, NULL);
}

/* The instance's variables are in place. */
static void for_each(struct instance *instance, struct request request, bool from_script) {
    struct launch launch;
    if (check_slot(request.slot, instance->script->kernel_count)) return;
    if (plan(&launch, &instance->script->kernels[request.slot], request.buffers, request.range, from_script)) return;
    void *aligned = NULL;
    if (!from_script && request.user_data && (uintptr_t)request.user_data % 32) {
        if (!(aligned = aligned_block(request.user_data_size))) return (void)out_of_memory();
        request.user_data = memcpy(aligned, request.user_data, request.user_data_size);
    }
    launch.answers = instance->script->answers_on_joining;
    launch.context.user_data = request.user_data;
    launch.context.user_data_size = (uint32_t)request.user_data_size;
    run_tasks(map_tasks, &launch, launch.tasks, &instance->slow[request.slot]);
    if (aligned) free(aligned);
}

C_API rsbuild_status rsbuild_for_each(struct instance *instance, uint32_t slot, const rsbuild_buffer *const *buffers,
                                      const void *user_data, size_t user_data_size, const rsbuild_range *range) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    for_each(instance, (struct request){slot, buffers, user_data, user_data_size, range}, false);
    return leave();
}

static char *accumulator_of(const struct launch *launch, uint32_t slice) {
    return launch->accumulators + slice * ROUND_UP(launch->reduction->accumulator_size, CACHE_LINE);
}

static void accumulate_slices(void *job, uint32_t first, uint32_t end, uint32_t worker) {
    (void)worker;
    const struct launch *launch = job;
    uint32_t share = launch->tasks / launch->slices, longer = launch->tasks % launch->slices;
    for (uint32_t slice = first; slice < end; slice++) {
        uint32_t task = slice * share + MIN(slice, longer);
        if (launch->reduction->initialize) launch->reduction->initialize(accumulator_of(launch, slice));
        visit(launch, task, task + share + (slice < longer), accumulator_of(launch, slice));
    }
}

/* The slices depend on the launch's size alone and are combined in order, so threads never change a result. */
static void reduce(uint32_t slot, const rsbuild_buffer *const *buffers, void *result, size_t size,
                   const rsbuild_range *range) {
    const struct script *script = library.current->script;
    if (check_slot(slot, script->reduction_count)) return;
    const struct reduction *reduction = &script->reductions[slot];
    struct launch launch;
    if (check_plain(&(struct value){.size = reduction->result_size}, result, size)) return;
    if (plan(&launch, &reduction->accumulate, buffers, range, false)) return;

    size_t spacing = ROUND_UP(reduction->accumulator_size, CACHE_LINE);
    size_t cells = (size_t)launch.tasks * (launch.context.size.y ? launch.end[0] - launch.begin[0] : PIECE);
    size_t worthwhile = cells / MAX(SLICE, spacing), affordable = MAX(ACCUMULATOR_ROOM / MAX(spacing, 1), 8);
    size_t slices = MIN(MIN(worthwhile, affordable), MIN(launch.tasks, MAX_THREADS));
    launch.slices = (uint32_t)MAX(slices, 1);
    launch.reduction = reduction;
    launch.answers = script->answers_on_joining;
    if (!(launch.accumulators = aligned_block(launch.slices * spacing + size))) return (void)out_of_memory();

    run_tasks(accumulate_slices, &launch, launch.slices, &library.current->slow[script->kernel_count + slot]);
    for (uint32_t slice = 1; slice < launch.slices; slice++)
        reduction->combine(launch.accumulators, accumulator_of(&launch, slice));
    char *converted = accumulator_of(&launch, launch.slices);
    if (reduction->convert) reduction->convert(converted, launch.accumulators);
    memcpy(result, reduction->convert ? converted : launch.accumulators, size);
    free(launch.accumulators);
}

C_API rsbuild_status rsbuild_reduce(struct instance *instance, uint32_t slot, const rsbuild_buffer *const *buffers,
                                    void *result, size_t size, const rsbuild_range *range) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    reduce(slot, buffers, result, size, range);
    return leave();
}
