/* Launches of OpenCL kernels. A task is a work-group. */

enum { CHOSEN_GROUP_ITEMS = 256, SCRATCH_ALIGNMENT = 128 };

struct group_job {
    group_function *run;
    struct group_launch launch;
    void *const *arguments;
    char *scratch; /* a piece for each worker */
    size_t scratch_size;
};

static uint32_t largest_divisor(uint32_t number, uint32_t limit) {
    while (number % limit) limit--;
    return limit;
}

static rsbuild_status divide_into_groups(struct group_launch *launch, const struct group_kernel *kernel,
                                         const rsbuild_ndrange *range) {
    if (!range) return fail(RSBUILD_ERROR_NULL, "a launch has no range");
    if (range->dimensions < 1 || range->dimensions > 3)
        return fail(RSBUILD_ERROR_DIMENSIONS, "a launch must have one, two or three dimensions");
    launch->dimensions = range->dimensions;
    uint32_t items = 1;
    uint64_t groups = 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        bool used = axis < range->dimensions;
        size_t size = used ? range->global_size[axis] : 1, local = used ? range->local_size[axis] : 1;
        size_t offset = used ? range->global_offset[axis] : 0, required = kernel->required_size[axis];
        if (!size) return fail(RSBUILD_ERROR_DIMENSIONS, "a global size is 0");
        if (size > MAX_ALLOCATION_BYTES || offset > MAX_ALLOCATION_BYTES - size)
            return fail(RSBUILD_ERROR_TOO_LARGE, "a global id would exceed 2**31 - 2**16");
        if (!local) local = required ? required : largest_divisor((uint32_t)size, MAX(CHOSEN_GROUP_ITEMS / items, 1));
        if (required && local != required)
            return fail(RSBUILD_ERROR_GROUP_SIZE, "the local size differs from the kernel's reqd_work_group_size");
        if (local > MAX_GROUP_ITEMS / items)
            return fail(RSBUILD_ERROR_GROUP_SIZE, "a work-group has more than 1024 work-items");
        if (size % local) return fail(RSBUILD_ERROR_GROUP_SIZE, "the local size does not divide the global size");
        launch->global_size[axis] = (uint32_t)size;
        launch->local_size[axis] = (uint32_t)local;
        launch->offset[axis] = (uint32_t)offset;
        launch->groups[axis] = (uint32_t)(size / local);
        items *= (uint32_t)local;
        groups *= launch->groups[axis];
        if (groups > INT32_MAX) return fail(RSBUILD_ERROR_TOO_LARGE, "a launch has 2**31 work-groups or more");
    }
    return RSBUILD_OK;
}

static void run_groups(void *argument, uint32_t first, uint32_t end, uint32_t worker) {
    const struct group_job *job = argument;
    job->run(&job->launch, job->arguments, job->scratch + worker * job->scratch_size, first, end);
}

static void launch_groups(uint32_t slot, const rsbuild_ndrange *range, void *const *arguments) {
    struct instance *instance = library.current;
    if (check_slot(slot, instance->script->group_kernel_count)) return;
    const struct group_kernel *kernel = &instance->script->group_kernels[slot];
    struct group_job job = {.run = kernel->run, .arguments = arguments};
    if (divide_into_groups(&job.launch, kernel, range)) return;
    for (size_t i = 0; i < kernel->argument_count; i++)
        if (!arguments[i]) return (void)fail(RSBUILD_ERROR_NULL, "the address of a vector or struct argument is NULL");

    uint64_t size = kernel->run(&job.launch, arguments, NULL, 0, 0);
    if (size > MAX_ALLOCATION_BYTES)
        return (void)fail(RSBUILD_ERROR_TOO_LARGE, "a work-group needs more than 2 GiB of local and private memory");
    uint32_t count = job.launch.groups[0] * job.launch.groups[1] * job.launch.groups[2];
    uint32_t threads = thread_limit();
    /* Each thread needs scratch, so their number is settled now. */
    if (!threads && size && count > 1) threads = find_cores(&(struct cores){0});
    uint64_t total = size * MIN(MIN(MAX(threads, 1), MAX_THREADS), count);
    void *scratch = NULL;
    if (total != (size_t)total || (total && posix_memalign(&scratch, SCRATCH_ALIGNMENT, (size_t)total)))
        return (void)out_of_memory();
    job.scratch = scratch;
    job.scratch_size = (size_t)size;
    run_tasks_on(threads, (struct tasks){run_groups, &job, count}, &instance->slow[slot]);
    free(scratch);
}

C_API rsbuild_status rsbuild_launch(struct instance *instance, uint32_t slot, const rsbuild_ndrange *range,
                                    void *const *arguments) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    launch_groups(slot, range, arguments);
    return leave();
}
