/* Scripts for Java: finding their libraries, their lives, their variables and their invokables. */

enum { JNI_VERSION_1_6 = 0x10006, JNI_ERR = -1 };

struct registration {
    const struct script_library *library;
    struct registration *next;
};

static struct registration *registrations;

/* A script library's JNI_OnLoad calls this, and returns what it does. */
int32_t rsbuild_register(const struct script_library *loaded) {
    struct registration *registration = calloc(1, sizeof *registration);
    if (!registration) return JNI_ERR;
    lock();
    *registration = (struct registration){loaded, registrations};
    registrations = registration;
    unlock();
    return JNI_VERSION_1_6;
}

static bool equal(const char *left, const char *right) {
    return strlen(left) == strlen(right) && !memcmp(left, right, strlen(left));
}

/* Java calls by slot number, so a class may only drive the library that it was made for. */
static const struct script *find_script(const char *name, const char *identity, bool checked) {
    const struct registration *found = registrations;
    while (found && !equal(found->library->name, name)) found = found->next;
    if (!found) return fail(RSBUILD_ERROR_SCRIPT, "the script's library is not loaded"), NULL;
    if (found->library->version != SCRIPT_LIBRARY_VERSION)
        return fail(RSBUILD_ERROR_SCRIPT, "another version of rsbuild built the script's library"), NULL;
    const struct script *script = checked && found->library->checked ? found->library->checked : found->library->script;
    for (const char *const *known = found->library->identities; *known; known++)
        if (!identity || equal(*known, identity)) return script;
    return fail(RSBUILD_ERROR_SCRIPT, "the class and the library come from different versions of the script"), NULL;
}

static struct instance *start_script(const struct script *script, uint32_t channel) {
    struct instance *instance = new_instance(script);
    if (!instance) return out_of_memory(), NULL;
    instance->on_message = queue_message;
    instance->user = (void *)(uintptr_t)channel;
    instance->threads = application.threads;
    switch_to(instance);
    if (instance->program->instances == 1) note_exported_handles(script);
    if (script->init) script->init();
    library.current = &application;
    if (!instance->status) return instance;
    fail(instance->status, instance->problem);
    release(instance);
    return NULL;
}

NATIVE(int32_t, newScript, jobject name, jobject identity, int32_t channel, jboolean checked) {
    begin();
    char *name_text = text_of(env, name), *identity_text = name_text && identity ? text_of(env, identity) : NULL;
    const struct script *script = failed() ? NULL : find_script(name_text, identity_text, checked);
    free(name_text);
    free(identity_text);
    return end_with_id(env, script ? start_script(script, channel) : NULL);
}

NATIVE(void, drop, int32_t id) {
    begin();
    release(end_id(id));
    end(env);
}

/* ---- Values ---- */

static void visit_objects(char *bytes, const struct value *value, handle_visitor *visit) {
    for (size_t i = 0; i < value->object_count; i++) visit(bytes + value->objects[i].offset, value->objects[i].kind);
}

static const struct value *variable_of(const struct instance *instance, uint32_t slot, bool is_pointer) {
    if (!instance || check_slot(slot, instance->script->variable_count)) return NULL;
    const struct value *variable = &instance->script->variables[slot];
    if ((variable->kind == POINTER) == is_pointer) return variable;
    return fail(RSBUILD_ERROR_VALUE, "only a pointer variable is bound, and only other variables are set"), NULL;
}

/* `packed` has at least the variable's size. */
static void set_variable(const struct value *variable, char *packed) {
    if (variable->is_constant) return (void)fail(RSBUILD_ERROR_VALUE, "a constant cannot be set");
    visit_objects(packed, variable, id_to_object);
    if (failed()) return;
    visit_objects(packed, variable, retain_at);
    visit_objects((char *)variable->place, variable, release_at);
    memcpy((void *)variable->place, packed, variable->size);
}

/* Java passes a char or short as an int, so a value may be wider than its variable. */
NATIVE(void, setBits, int32_t script, int32_t slot, int64_t bits, int32_t size) {
    const struct value *variable = variable_of(begin_for(script), slot, false);
    if (variable && (variable->object_count || variable->size > MIN((size_t)size, sizeof bits)))
        fail(RSBUILD_ERROR_CELL_SIZE, "a value is not of its variable's type");
    if (!failed()) set_variable(variable, (char *)&bits);
    end(env);
}

NATIVE(void, setObject, int32_t script, int32_t slot, int32_t id) {
    const struct value *variable = variable_of(begin_for(script), slot, false);
    uint32_t packed[sizeof(handle) / 4] = {id};
    if (variable && (variable->object_count != 1 || variable->size != sizeof packed))
        fail(RSBUILD_ERROR_CELL_SIZE, "a value is not of its variable's type");
    if (!failed()) set_variable(variable, (char *)packed);
    end(env);
}

/* A packer may leave out a struct's last padding, or add a 3-vector's. */
NATIVE(void, setPacked, int32_t script, int32_t slot, jobject data, int32_t size) {
    const struct value *variable = variable_of(begin_for(script), slot, false);
    char *packed = variable ? block_from_bytes(env, data, size, variable->size) : NULL;
    if (packed) set_variable(variable, packed);
    free(packed);
    end(env);
}

NATIVE(void, getPacked, int32_t script, int32_t slot, jobject data, int32_t size) {
    const struct value *variable = variable_of(begin_for(script), slot, false);
    char *packed = variable ? block_from_bytes(env, data, size, variable->size) : NULL;
    if (packed) {
        memcpy(memset(packed, 0, (uint32_t)size), (void *)variable->place, variable->size);
        visit_objects(packed, variable, object_to_id);
        copy_to_array(env, data, 1, packed, (uint32_t)size);
    }
    free(packed);
    end(env);
}

NATIVE(void, bind, int32_t script, int32_t slot, int32_t id) {
    struct instance *instance = begin_for(script);
    variable_of(instance, slot, true);
    struct allocation *allocation = unless_window(optional_object(id, ALLOCATION));
    if (!failed()) bind_allocation(slot, retain(allocation));
    end(env);
}

/* Objects have no one owner here, so this looks at what the variables hold now. See check_frames. */
static void check_frame_variables(void (*function)(void)) {
    const struct script *script = library.current->script;
    for (const struct value *v = script->variables; v < script->variables + script->variable_count; v++)
        for (size_t i = 0; v->frame_readers && v->kind == ALLOCATION && i < v->object_count; i++) {
            const struct allocation *allocation = ((const handle *)v->place)[i].object;
            if (!allocation || allocation->yuv) continue;
            const char *problem = misreading(v->frame_readers[i], function, allocation);
            if (problem) fail(RSBUILD_ERROR_VALUE, problem);
        }
}

/* Comes before any of a script's code. The caller has reached the objects among its arguments. */
static void prepare_to_run(JNIEnv *env, void (*function)(void), const struct need *needs) {
    scripts_caller = env;
    secure_all_within_reach(env, needs);
    check_frame_variables(function);
}

/* ---- Invokables ---- */

static void visit_arguments(char *packet, const struct invokable *invokable, handle_visitor *visit) {
    for (size_t i = 0; i < invokable->parameter_count; i++)
        visit_objects(packet + invokable->parameters[i].place, &invokable->parameters[i], visit);
}

/* Java's ids hold the arguments meanwhile: nothing can drop one while this call has the lock. */
static void invoke_packed(JNIEnv *env, const struct invokable *invokable, jobject data, uint32_t size) {
    size_t count = invokable->parameter_count;
    if (count && size <= invokable->parameters[count - 1].place)
        return (void)fail(RSBUILD_ERROR_CELL_SIZE, "an invokable got too few arguments");
    char *packet = block_from_bytes(env, data, size, invokable->packet_size);
    if (!packet) return;
    visit_arguments(packet, invokable, id_to_object);
    check_needs(invokable->needs);
    visit_arguments(packet, invokable, reach_at);
    prepare_to_run(env, (void (*)(void))invokable->function, invokable->needs);
    if (!failed()) invokable->function(packet, (uint32_t)invokable->packet_size);
    free(packet);
}

NATIVE(void, invoke, int32_t script, int32_t slot, jobject packet, int32_t size) {
    const struct instance *instance = begin_for(script);
    if (instance && !check_slot(slot, instance->script->invokable_count))
        invoke_packed(env, &instance->script->invokables[slot], packet, size);
    end_and_send(env);
}
