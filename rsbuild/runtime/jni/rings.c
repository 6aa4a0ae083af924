/* Scripts and allocations of objects may hold each other in a ring, which alone must not keep them alive.
 *
 * A ring can only become garbage when a reference to one of its members goes, and Java has no id for that member. Such
 * a member is a suspect, and the list of suspects takes the reference over. When the call ends, a walk from them
 * counts the references among all that it reaches. An object that has more is held from outside, and is needed, as is
 * all that it leads to. The rest let go of what they hold. */

struct suspect {
    struct object *object;
    struct suspect *next;
};

static struct suspect *suspects;

/* Whatever has an id is needed, so the walks stop there. */
static bool may_be_in_dead_ring(const struct object *object) {
    if (!object || object->id) return false;
    if (object->kind == SCRIPT) return ((const struct instance *)object)->script;
    return object->kind == ALLOCATION && holds_objects(((const struct allocation *)object)->type->element);
}

/* Any of a launch's threads may call this. */
static bool take_as_suspect(struct object *object) {
    if (!may_be_in_dead_ring(object) || !SWAP_IF(object->is_suspect, false, true)) return false;
    struct suspect *suspect = calloc(1, sizeof *suspect);
    if (!suspect) {
        STORE(object->is_suspect, false);
        return false;
    }
    suspect->object = object;
    do suspect->next = LOAD(suspects);
    while (!SWAP_IF(suspects, suspect->next, suspect));
    return true;
}

static void count_inner_reference(struct object *object) {
    object->inner_references = object->is_reached ? object->inner_references + 1 : 1;
    reach(object);
}

static void count_at(char *place, size_t kind) {
    (void)kind;
    if (may_be_in_dead_ring(held_at(place))) count_inner_reference(held_at(place));
}

static void follow_at(char *place, size_t kind) {
    if (may_be_in_dead_ring(held_at(place))) reach_at(place, kind);
}

static void let_go_at(char *place, size_t kind) {
    (void)kind;
    void *object = held_at(place);
    memset(place, 0, sizeof object);
    release(object);
}

/* Returns a list, by `next_reached`. */
static struct object *find_garbage(const struct suspect *first) {
    for (const struct suspect *suspect = first; suspect; suspect = suspect->next)
        count_inner_reference(suspect->object);
    walk_on_from(reached, count_at);

    for (struct object *object = end_walk(), *next; object; object = next) {
        next = object->next_reached;
        if (object->references > object->inner_references) reach(object);
    }
    walk_on_from(reached, follow_at);

    struct object **after_the_needed = end_of_reached;
    for (const struct suspect *suspect = first; suspect; suspect = suspect->next) reach(suspect->object);
    walk_on_from(*after_the_needed, follow_at);
    struct object *garbage = *after_the_needed;
    end_walk();
    return garbage;
}

/* Letting go of a member of the garbage makes that a suspect, which the next round frees. */
static void free_dead_rings(void) {
    while (suspects) {
        struct suspect *first = TAKE(suspects);
        struct object *garbage = find_garbage(first);
        for (struct object *object = garbage; object; object = object->next_reached) retain(object);
        for (struct object *object = garbage; object; object = object->next_reached) visit_holdings(object, let_go_at);
        for (struct object *next; garbage; garbage = next) {
            next = garbage->next_reached;
            release_at_once(garbage);
        }
        for (struct suspect *next; first; first = next) {
            next = first->next;
            first->object->is_suspect = false;
            release_at_once(first->object);
            free(first);
        }
    }
}
