/* Java knows objects by ids, so that a stale or made-up one is an exception and never a wild pointer.
 * Each id holds a reference. All of this needs the library's lock. */

struct id_entry {
    uint32_t id;
    struct object *object;
    struct id_entry *next;
};

static struct {
    struct id_entry **buckets;
    uint32_t bucket_count, count, last; /* the first is a power of two */
} ids;

static const char DEAD_ID[] = "an object has been destroyed, or is not this process's";

/* The link that points at an id's entry, or else at NULL. */
static struct id_entry **link_to(uint32_t id) {
    static struct id_entry *none;
    if (!ids.bucket_count) return &none;
    struct id_entry **link = &ids.buckets[id & (ids.bucket_count - 1)];
    while (*link && (*link)->id != id) link = &(*link)->next;
    return link;
}

static bool grow_ids(void) {
    uint32_t old_count = ids.bucket_count, count = MAX(2 * old_count, 256);
    struct id_entry **old = ids.buckets, **buckets = calloc(count, sizeof *buckets);
    if (!buckets) return false;
    ids.buckets = buckets;
    ids.bucket_count = count;
    for (uint32_t i = 0; i < old_count; i++)
        for (struct id_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            *link_to(entry->id) = entry;
        }
    free(old);
    return true;
}

/* Takes over a reference, which may be NULL after a failure. Ids count upwards, so a dead one stays dead for long. */
static uint32_t new_id(void *pointer) {
    struct object *object = pointer;
    if (!object) return 0;
    struct id_entry *entry = ids.count < ids.bucket_count || grow_ids() ? calloc(1, sizeof *entry) : NULL;
    if (!entry) {
        release(object);
        out_of_memory();
        return 0;
    }
    do ids.last = ids.last % INT32_MAX + 1;
    while (*link_to(ids.last));
    *entry = (struct id_entry){ids.last, object, NULL};
    *link_to(entry->id) = entry;
    ids.count++;
    if (!object->id) object->id = entry->id;
    return entry->id;
}

/* Ends an id, and returns the reference that it held. */
static struct object *end_id(uint32_t id) {
    struct id_entry **link = link_to(id), *entry = *link;
    if (!entry) return fail(RSBUILD_ERROR_VALUE, DEAD_ID), NULL;
    struct object *object = entry->object;
    if (object->id == id) object->id = 0;
    *link = entry->next;
    ids.count--;
    free(entry);
    return object;
}

/* NULL for the id 0, or after a failure. */
static void *optional_object(uint32_t id, size_t kind) {
    if (!id) return NULL;
    struct id_entry *entry = *link_to(id);
    if (!entry) return fail(RSBUILD_ERROR_VALUE, DEAD_ID), NULL;
    if (entry->object->kind != kind) return fail(RSBUILD_ERROR_VALUE, "an object is of the wrong kind"), NULL;
    exchange_with_parent(entry->object, false);
    return entry->object;
}

ONE_COPY void *object_of(uint32_t id, size_t kind) {
    return id ? optional_object(id, kind) : (fail(RSBUILD_ERROR_NULL, "an object is null"), NULL);
}

/* Before a call writes to an allocation's cells. */
ONE_COPY void will_write(uint32_t id) {
    const struct id_entry *entry = *link_to(id);
    if (entry && place_of_window(entry->object)) written_window = (struct allocation *)entry->object;
}

/* These two convert a handle in packed bytes, and count no references. */

ONE_COPY void id_to_object(char *place, size_t kind) {
    uint32_t id;
    memcpy(&id, place, sizeof id);
    memcpy(place, &(handle){.object = unless_window(optional_object(id, kind))}, sizeof(handle));
}

static void object_to_id(char *place, size_t kind) {
    (void)kind;
    const struct object *object = held_at(place);
    uint32_t id = object ? object->id : 0;
    memcpy(memset(place, 0, sizeof(handle)), &id, sizeof id);
}
