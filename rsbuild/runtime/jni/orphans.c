/* Scripts that Java has dropped. They may hold each other, or themselves, which alone must not keep them alive. */

struct orphan {
    struct instance *instance; /* with the reference that its id had */
    uint32_t holders;          /* other than the variables of orphans that are not known to be needed */
    bool is_needed;
    struct orphan *next;
};

static struct orphan *orphans;

static void count_as_holder(struct instance *holder, int change) {
    const struct script *script = holder->script;
    make_resident(holder);
    for (const struct value *v = script->variables; v < script->variables + script->variable_count; v++)
        for (size_t i = 0; i < v->object_count; i++)
            for (struct orphan *orphan = v->objects[i].kind == SCRIPT ? orphans : NULL; orphan; orphan = orphan->next)
                if (held_at((char *)v->place + v->objects[i].offset) == orphan->instance) orphan->holders += change;
}

static void mark_needed_orphans(void) {
    for (struct orphan *orphan = orphans; orphan; orphan = orphan->next)
        orphan->holders = orphan->instance->object.references - 1, orphan->is_needed = false;
    for (struct orphan *orphan = orphans; orphan; orphan = orphan->next) count_as_holder(orphan->instance, -1);
    for (bool found = true; found;) {
        found = false;
        for (struct orphan *orphan = orphans; orphan; orphan = orphan->next)
            if (orphan->holders && !orphan->is_needed)
                found = orphan->is_needed = true, count_as_holder(orphan->instance, 1);
    }
}

/* Finishing one also empties its static variables, which may free more. */
static void finish_orphans(void) {
    for (bool finished = true; finished;) {
        finished = false;
        mark_needed_orphans();
        for (struct orphan **link = &orphans, *orphan; (orphan = *link);)
            if (orphan->is_needed) {
                link = &orphan->next;
            } else {
                *link = orphan->next, finished = true;
                begin_call(orphan->instance), finish_current(), free(orphan);
            }
    }
    library.current = &application;
}

/* Takes over a reference. */
static void abandon(struct instance *instance) {
    struct orphan *orphan = calloc(1, sizeof *orphan);
    if (!orphan) return release(instance);
    *orphan = (struct orphan){.instance = instance, .next = orphans};
    orphans = orphan;
    finish_orphans();
}
