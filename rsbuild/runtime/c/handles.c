/* Handles inside cells. */

typedef void handle_visitor(char *place, size_t kind);

static void *retain(void *object);
static void release(void *object);

static void *held_at(const char *place) {
    void *object;
    memcpy(&object, place, sizeof object);
    return object;
}

static void retain_at(char *place, size_t kind) { (void)kind, retain(held_at(place)); }
static void release_at(char *place, size_t kind) { (void)kind, release(held_at(place)); }

static bool holds_objects(const struct element *element) {
    for (uint32_t i = 0; i < element->field_count; i++)
        if (holds_objects(element->fields[i])) return true;
    return element->type >= FIRST_OBJECT_TYPE;
}

/* The types of objects are numbered in the order of their kinds. */
static void visit_handles(char *cells, size_t count, const struct element *element, handle_visitor *visit) {
    if (!holds_objects(element)) return;
    for (char *cell = cells; count--; cell += element->size) {
        if (element->type) visit(cell, ELEMENT + element->type - FIRST_OBJECT_TYPE);
        for (uint32_t i = 0; i < element->field_count; i++)
            visit_handles(cell + element->field_offsets[i], element->field_counts[i], element->fields[i], visit);
    }
}

/* Whether cells of one element can be copied to the other: numbers never become handles. */
static bool same_cells(const struct element *left, const struct element *right) {
    if (left->size != right->size || holds_objects(left) != holds_objects(right)) return false;
    if (!holds_objects(left)) return true;
    if (left->type != right->type || left->field_count != right->field_count) return false;
    for (uint32_t i = 0; i < left->field_count; i++)
        if (left->field_offsets[i] != right->field_offsets[i] || left->field_counts[i] != right->field_counts[i] ||
            !same_cells(left->fields[i], right->fields[i]))
            return false;
    return true;
}

/* Where objects outlive scripts, cells hold references. Elsewhere an instance frees all its objects at its end. */
static bool counts_cells(void) { return library.owner; }

static void move_cells(char *to, char *from, size_t count, const struct element *element) {
    if (counts_cells()) {
        visit_handles(from, count, element, retain_at);
        visit_handles(to, count, element, release_at);
    }
    memmove(to, from, count * element->size);
}
