/* Parts of allocations, and copies between them. */

/* A height of 0 stands for a run of `width` cells, which goes on from row to row. */
struct box {
    const struct allocation *allocation;
    uint32_t x, y, z, level, face, width, height, depth;
};

/* `count` cells, in rows of `width` and slices of `height`, of which the first row lacks its first `skipped`. */
struct region {
    const struct element *element;
    char *first;
    size_t count, skipped, width, height, stride, slice;
};

static struct region region_over(char *cells, size_t count, const struct element *element) {
    return (struct region){element, cells, count, 0, MAX(count, 1), 1, 0, 0};
}

/* The allocation's own memory has no gaps between its cells, so a run may go on into later levels, faces and planes. */
static bool is_seamless(const struct allocation *allocation) {
    const struct level *level = allocation->levels;
    return allocation->storage && (allocation->yuv || level->stride == (size_t)level->width * allocation->cell_size);
}

/* False if the box does not lie within its allocation. */
static bool locate(struct box box, struct region *region) {
    const struct allocation *allocation = box.allocation;
    uint32_t faces = allocation && allocation->faces ? 6 : 1;
    if (!allocation || box.level >= (allocation->yuv ? 1 : allocation->level_count) || box.face >= faces) return false;
    const struct level *level = &allocation->levels[box.level];
    const struct element *element = allocation->type->element;
    uint64_t height = MAX(level->height, 1), depth = MAX(level->depth, 1), size = element->size;
    uint64_t box_height = MAX(box.height, 1), box_depth = MAX(box.depth, 1), row = box.z * height + box.y;
    if (box.y + box_height > height || box.z + box_depth > depth) return false;
    char *row_start = level->data + box.face * allocation->face_size + row * level->stride;

    if (box.height) {
        if ((uint64_t)box.x + box.width > level->width) return false;
        *region = (struct region){element, row_start + box.x * size, box.width * box_height * box_depth, 0,
                                  box.width, box_height, level->stride, height * level->stride};
        if (box.width * size == level->stride && (box_depth == 1 || box_height == height))
            *region = region_over(region->first, region->count, element);
        return true;
    }
    uint64_t reach = (uint64_t)box.x + box.width;
    if (is_seamless(allocation)) {
        size_t room = (size_t)((char *)allocation->storage + faces * allocation->face_size - row_start);
        if (reach * size > room) return false;
        *region = region_over(row_start + box.x * size, box.width, element);
        return true;
    }
    *region = (struct region){element, row_start, box.width, box.x, level->width, height * depth, level->stride, 0};
    return reach <= (height * depth - row) * level->width;
}

/* The address of a region's cell number `index`, and in `run` how many follow it in memory, counting itself. */
static char *cell_in(const struct region *region, size_t index, size_t *run) {
    size_t row = (index + region->skipped) / region->width, x = (index + region->skipped) % region->width;
    *run = MIN(region->width - x, region->count - index);
    return region->first + row / region->height * region->slice + row % region->height * region->stride +
           x * region->element->size;
}

static void copy_runs(const struct region *to, const struct region *from) {
    for (size_t done = 0, to_run, from_run; done < to->count; done += MIN(to_run, from_run)) {
        char *target = cell_in(to, done, &to_run), *source = cell_in(from, done, &from_run);
        move_cells(target, source, MIN(to_run, from_run), to->element);
    }
}

/* The two have as many cells, of one kind. If they may overlap, the copy goes by way of a block. */
static void copy_region(const struct region *to, const struct region *from) {
    if (!to->count) return;
    size_t to_run, from_run, one, size = to->element->size;
    char *to_start = cell_in(to, 0, &to_run), *to_end = cell_in(to, to->count - 1, &one) + size;
    char *from_start = cell_in(from, 0, &from_run), *from_end = cell_in(from, to->count - 1, &one) + size;
    bool is_one_run = to_run == to->count && from_run == to->count;
    if (is_one_run || to_end <= from_start || from_end <= to_start) return copy_runs(to, from);
    if (!memcmp(&to->first, &from->first, sizeof *to - offsetof(struct region, first))) return;
    struct region block = region_over(aligned_block(to->count * size), to->count, to->element);
    if (!block.first) return (void)out_of_memory();
    copy_runs(&block, from);
    copy_runs(to, &block);
    if (counts_cells()) visit_handles(block.first, block.count, block.element, release_at);
    free(block.first);
}
