/* Compiled code finds a slice by the height, so it cannot skip the rows that lie between the slices of a low adapter.
 * Such a window has cells of its own: a call fetches them from the parent, and stores them there if it writes. */

static struct allocation *written_window;

static void free_place(void *place, int change) {
    if (change < 0) free(place);
}

/* Where a window lies in its parent, or NULL for any other object. */
static struct box *place_of_window(const struct object *object) {
    const struct allocation *window = object && object->kind == ALLOCATION ? (const struct allocation *)object : NULL;
    return window && window->hold == free_place ? window->user : NULL;
}

static struct allocation *new_window(struct allocation *parent, struct type *type) {
    struct allocation *window = new_allocation(type, parent->usage, NULL, 0);
    struct box *place = window ? calloc(1, sizeof *place) : NULL;
    if (!place) {
        release(window);
        out_of_memory();
        return NULL;
    }
    *place = (struct box){.allocation = parent, .width = type->width, .height = type->height, .depth = type->depth};
    window->hold = free_place;
    window->user = place;
    return window;
}

static void exchange_with_parent(const struct object *window, bool storing) {
    const struct box *place = place_of_window(window);
    if (!place) return;
    struct box whole = {(const struct allocation *)window, 0, 0, 0, 0, 0, place->width, place->height, place->depth};
    struct region own, parents;
    if (locate(whole, &own) && locate(*place, &parents))
        storing ? copy_region(&parents, &own) : copy_region(&own, &parents);
}

static void store_written_window(void) {
    if (!library.current->status) exchange_with_parent((struct object *)written_window, true);
    written_window = NULL;
}

/* For uses that outlast a call. Returns its argument, or NULL after a failure. */
static void *unless_window(void *object) {
    if (!place_of_window(object)) return object;
    fail(RSBUILD_ERROR_DIMENSIONS, "an adapter with rows between its slices serves only in launches and copies");
    return NULL;
}
