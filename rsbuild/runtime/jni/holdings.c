/* What scripts and allocations hold, and walks from one to the next. A call takes one to find the bitmaps that it may
 * touch, and so does the search for rings. */

/* ---- Where a script keeps handles ----
 * The tables list only exported variables. A static one is noted when the script first sets it. */

struct handle_place {
    char *place; /* while the instance is resident */
    struct handle_place *next;
};

static bool is_variable_of(const struct script *script, const char *place) {
    return (place >= script->data && place < script->data_end) || (place >= script->bss && place < script->bss_end);
}

static bool is_noted(struct program *program, const char *place) {
    const struct handle_place *known = ACQUIRE(program->handle_places);
    while (known && known->place != place) known = known->next;
    return known;
}

/* Any of a launch's threads may call this. */
static void note_handle(void *place) {
    struct program *program = library.programs;
    while (program && !is_variable_of(program->script, place)) program = program->next;
    if (!program || is_noted(program, place)) return;
    pthread_mutex_lock(&library.sharing_mutex);
    if (!is_noted(program, place)) {
        struct handle_place *noted = calloc(1, sizeof *noted);
        if (noted) {
            *noted = (struct handle_place){place, program->handle_places};
            RELEASE(program->handle_places, noted);
        } else {
            out_of_memory();
        }
    }
    pthread_mutex_unlock(&library.sharing_mutex);
}

static void note_exported_handles(const struct script *script) {
    for (const struct value *v = script->variables; v < script->variables + script->variable_count; v++)
        for (size_t i = 0; i < v->object_count; i++) note_handle((char *)v->place + v->objects[i].offset);
}

static void forget_handle_places(struct program *program) {
    for (struct handle_place *noted; (noted = program->handle_places); free(noted))
        program->handle_places = noted->next;
}

/* ---- Holdings ---- */

static void visit_variables(struct instance *instance, handle_visitor *visit) {
    bool is_resident = instance->program->resident == instance;
    for (const struct handle_place *noted = instance->program->handle_places; noted; noted = noted->next)
        visit(is_resident ? noted->place : (char *)(uintptr_t)saved_place(instance, noted->place), 0);
    for (size_t i = 0; i < instance->script->variable_count; i++)
        if (instance->bound[i]) visit((char *)&instance->bound[i], ALLOCATION);
}

/* Visits each place where the object has a reference that may be to a script or an allocation. */
static void visit_holdings(struct object *holder, handle_visitor *visit) {
    if (holder->kind == SCRIPT && ((struct instance *)holder)->script)
        visit_variables((struct instance *)holder, visit);
    if (holder->kind != ALLOCATION) return;
    struct allocation *allocation = (struct allocation *)holder;
    visit_cells(allocation, visit);
    visit((char *)&allocation->parent, ALLOCATION);
    visit((char *)&allocation->earlier, ALLOCATION);
}

/* ---- Walks ----
 * The objects that a walk has reached form a list, in which nothing may be freed before end_walk(). */

static struct object *reached, **end_of_reached = &reached;

static void reach(void *pointer) {
    struct object *object = pointer;
    if (!object || object->is_reached) return;
    object->is_reached = true;
    object->next_reached = NULL;
    *end_of_reached = object;
    end_of_reached = &object->next_reached;
}

static void reach_at(char *place, size_t kind) { (void)kind, reach(held_at(place)); }

/* Visits the holdings of these objects, and of all that the visits add to the list. */
static void walk_on_from(struct object *first, handle_visitor *visit) {
    for (struct object *object = first; object; object = object->next_reached) visit_holdings(object, visit);
}

/* Returns the list, which lasts until its objects are reached again. */
static struct object *end_walk(void) {
    struct object *first = reached;
    for (struct object *object = first; object; object = object->next_reached) object->is_reached = false;
    reached = NULL;
    end_of_reached = &reached;
    return first;
}
