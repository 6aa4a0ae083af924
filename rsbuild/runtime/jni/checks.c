/* What the checked copy of a script asks before each access. See rsbuild/compiler/builtins/checked.py. */

enum { LEAST_SPARE_CELL = 1 << 16 }; /* bytes: an unset allocation does not tell the size of its cells */

/* Only the call's first failure is told, so one text serves, and end() copies it before the next call begins. */
#define REFUSE(...) \
    (fail_first(RSBUILD_ERROR_SCRIPT, explanation) && (snprintf(explanation, sizeof explanation, __VA_ARGS__), false))

static char explanation[MAX_PROBLEM_SIZE];

bool rsbuild_is_set(const char *function, const void *object) {
    return object || REFUSE("%s got an object that nothing has set", function);
}

/* `cell_size` is 0 where any will do. `run` is the size of an access that may go on into later cells of a row. */
bool rsbuild_has_cell(const char *function, const struct allocation *allocation, uint32_t cell_size, uint32_t run,
                      uint32_t x, uint32_t y, uint32_t z) {
    if (!rsbuild_is_set(function, allocation)) return false;
    if (allocation->is_lost) return REFUSE("in %s, %s", function, LOST);
    if (cell_size && cell_size != allocation->cell_size)
        return REFUSE("%s takes cells of %u bytes, but the allocation's have %u", function, cell_size,
                      allocation->cell_size);
    const struct level *level = allocation->levels;
    uint32_t height = MAX(level->height, 1), depth = MAX(level->depth, 1);
    bool is_inside = x < level->width && y < height && z < depth;
    if (is_inside && run <= (uint64_t)(level->width - x) * allocation->cell_size) return true;
    return REFUSE("%s at (%d, %d, %d) reaches outside an allocation of %u by %u by %u cells", function, (int32_t)x,
                  (int32_t)y, (int32_t)z, level->width, height, depth);
}

static struct spare_cell {
    struct spare_cell *smaller;
    size_t size;
    _Alignas(CACHE_LINE) char bytes[];
} *spare_cell;

/* What a refused rsGetElementAt points to. It lasts for good, since the script may keep the pointer. */
void *rsbuild_spare_cell(const struct allocation *allocation) {
    size_t size = MAX(allocation ? allocation->cell_size : 0, LEAST_SPARE_CELL);
    pthread_mutex_lock(&library.sharing_mutex);
    if (!spare_cell || spare_cell->size < size) {
        struct spare_cell *larger = aligned_block(sizeof *larger + size);
        if (larger) {
            larger->smaller = spare_cell;
            larger->size = size;
            spare_cell = larger;
        }
    }
    char *bytes = spare_cell && spare_cell->size >= size ? spare_cell->bytes : NULL;
    pthread_mutex_unlock(&library.sharing_mutex);
    return bytes;
}
