/* Instances. They take turns: one lock guards the library, and each script's variables are swapped on demand. */

static size_t data_size(const struct script *script) { return (size_t)(script->data_end - script->data); }
static size_t bss_size(const struct script *script) { return (size_t)(script->bss_end - script->bss); }

static void save_variables(const struct instance *instance) {
    const struct script *script = instance->script;
    if (!script->data) return;
    memcpy(instance->saved, script->data, data_size(script));
    memcpy(instance->saved + data_size(script), script->bss, bss_size(script));
}

static void restore_variables(const struct script *script, const char *data, const char *bss) {
    if (!script->data) return;
    memcpy(script->data, data, data_size(script));
    bss ? memcpy(script->bss, bss, bss_size(script)) : memset(script->bss, 0, bss_size(script));
}

/* Points each bound pointer at its allocation's cells, which resizing or an adapter may have moved. */
static void rebind(struct instance *instance) {
    for (size_t i = 0; i < instance->script->variable_count; i++)
        if (instance->bound[i]) *(void **)instance->script->variables[i].place = instance->bound[i]->levels[0].data;
    instance->known_moves = library.moves;
}

static void make_resident(struct instance *instance) {
    struct program *program = instance->program;
    if (program->resident != instance) {
        if (program->resident) save_variables(program->resident);
        IN_ORDER();
        program->resident = NULL;
        IN_ORDER();
        restore_variables(instance->script, instance->saved, instance->saved + data_size(instance->script));
        IN_ORDER();
        program->resident = instance;
    }
    if (instance->known_moves != library.moves) rebind(instance);
}

static void switch_to(struct instance *instance) {
    make_resident(instance);
    library.current = instance;
}

static rsbuild_status refuse_callback(struct instance *instance) {
    STORE(instance->problem, "a callback called the library");
    return RSBUILD_ERROR_BUSY;
}

static void begin_call(struct instance *instance) {
    switch_to(instance);
    instance->status = RSBUILD_OK;
}

/* Every call from the application lies between enter(), if that succeeds, and leave(). */
static rsbuild_status enter(struct instance *instance) {
    if (!instance) return RSBUILD_ERROR_NULL;
    if (!lock()) return refuse_callback(instance);
    begin_call(instance);
    return RSBUILD_OK;
}

static rsbuild_status leave(void) {
    rsbuild_status status = library.current->status;
    unlock();
    return status;
}

static ptrdiff_t instance_bytes(const struct script *script) {
    return (ptrdiff_t)(sizeof(struct instance) + data_size(script) + bss_size(script));
}

/* A script with no program has its initial values in place. */
static struct program *program_of(const struct script *script) {
    struct program *program = library.programs;
    while (program && program->script != script) program = program->next;
    if (program || !(program = calloc(1, sizeof *program + data_size(script)))) return program;
    if (script->data) memcpy(program->initial_data, script->data, data_size(script));
    program->script = script;
    program->next = library.programs;
    IN_ORDER();
    return library.programs = program;
}

static void end_program(struct program *program) {
    struct program **link = &library.programs;
    while (*link != program) link = &(*link)->next;
    restore_variables(program->script, program->initial_data, NULL);
    IN_ORDER();
    *link = program->next;
    if (library.java) library.java->forget_program(program);
    free(program);
}

static void finish_current(void) {
    struct instance *instance = library.current;
    const struct script *script = instance->script;
    if (script->dtor) script->dtor();
    for (size_t i = 0; i < script->variable_count; i++) {
        const struct value *variable = &script->variables[i];
        release(instance->bound[i]);
        for (size_t n = 0; variable->kind > POINTER && n < MAX(variable->count, 1); n++)
            replace((handle *)variable->place + n, NULL);
    }
    /* Code from older front ends never returns the references that getters hand out. */
    while (instance->objects) dispose(instance->objects);

    library.current = NULL;
    instance->program->resident = NULL;
    IN_ORDER();
    if (!--instance->program->instances) end_program(instance->program);
    if (!--library.instances) stop_pool(&library_pool);
    count_bytes(-instance_bytes(script));
    STORE(instance->script, NULL);
    free(instance->saved);
    free(instance->time_zone);
    release(instance);
}

static rsbuild_status serve(struct instance *, const rsbuild_buffer *, const rsbuild_buffer *, struct request,
                            struct errand *);

static struct instance *new_instance(const struct script *script) {
    size_t bound_size = script->variable_count * sizeof(void *);
    size_t launchable = script->kernel_count + script->reduction_count + script->group_kernel_count;
    struct instance *instance = calloc(1, sizeof *instance + bound_size + launchable);
    char *saved = calloc(1, data_size(script) + bss_size(script) + 1);
    struct program *program = instance && saved ? program_of(script) : NULL;
    if (!program) {
        free(instance);
        free(saved);
        return NULL;
    }
    program->instances++;
    library.instances++;
    count_bytes(instance_bytes(script));
    memcpy(saved, program->initial_data, data_size(script));
    instance->object = (struct object){.references = 1, .kind = SCRIPT};
    instance->serve = serve;
    instance->script = script;
    instance->program = program;
    instance->saved = saved;
    instance->bound = (struct allocation **)(instance + 1);
    instance->slow = (bool *)instance->bound + bound_size;
    instance->last_dt = uptime();
    instance->problem = "no call has failed";
    return instance;
}

C_API rsbuild_status rsbuild_create(const struct script *script, struct instance **result) {
    if (!result) return RSBUILD_ERROR_NULL;
    *result = NULL;
    if (!lock()) return RSBUILD_ERROR_BUSY;
    struct instance *instance = new_instance(script);
    if (!instance) {
        unlock();
        return RSBUILD_ERROR_MEMORY;
    }
    switch_to(instance);
    if (script->init) script->init();
    rsbuild_status status = instance->status;
    if (status)
        finish_current();
    else
        *result = instance;
    unlock();
    return status;
}

C_API rsbuild_status rsbuild_destroy(struct instance *instance) {
    if (!instance) return RSBUILD_OK;
    rsbuild_status status = enter(instance);
    if (!status) {
        finish_current();
        unlock();
    }
    return status;
}

C_API rsbuild_status rsbuild_use_threads(struct instance *instance, uint32_t count) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    instance->threads = count;
    return leave();
}

C_API rsbuild_status rsbuild_on_message(struct instance *instance, rsbuild_message_handler *handler, void *user) {
    rsbuild_status status = enter(instance);
    if (status) return status;
    instance->on_message = handler;
    instance->user = user;
    return leave();
}

C_API const char *rsbuild_last_error(struct instance *instance) {
    return instance ? LOAD(instance->problem) : "there is no instance";
}
