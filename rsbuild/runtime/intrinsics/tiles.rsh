// The call in progress, and how its cells are cut into tiles for threads to share.

typedef struct {
    int left, width, top, bottom, z;
} Tile;

static struct {
    Picture input, output;
    Range range;
    void (*computeTile)(const Tile *tile);
    void *plan; // what the operation has prepared, on the calling thread's stack
    int tileWidth, tileHeight;
    int inputRows; // 0, or the size of the ring of rows that stands in for the input; see overlap.rsh
} job;

INLINE int dividedUp(int number, int divisor) { return (number - 1) / divisor + 1; }

// Starts a job. Returns false if the call is refused, as all the checks do.
OUTLINE bool takePictures(const rs_allocation *in, const rs_allocation *out) {
    job.inputRows = 0;
    return describe(&job.input, in) && describe(&job.output, out);
}

INLINE bool takeRange(const Range *range, const Picture *picture) {
    job.range = *range;
    return fitRange(&job.range, picture);
}

// Tiles are this wide, and about this high.
OUTLINE void planTiles(void (*computeTile)(const Tile *), void *plan, int width, int height) {
    int rows = job.range.yEnd - job.range.yBegin;
    job.computeTile = computeTile;
    job.plan = plan;
    job.tileWidth = width;
    job.tileHeight = dividedUp(rows, dividedUp(rows, height));
}

// For an operation that keeps no rows: whole ones, which memory delivers fastest, unless they are very long.
OUTLINE void planBands(void (*computeTile)(const Tile *), void *plan, int cells) {
    planTiles(computeTile, plan, cells, dividedUp(cells, job.range.xEnd - job.range.xBegin));
}

#define BAND_CELLS (1 << 15)

INLINE int tileColumns(void) { return dividedUp(job.range.xEnd - job.range.xBegin, job.tileWidth); }

// Threads share a launch by rows, so y numbers all the tiles of a plane.
void RS_KERNEL tiles(uint32_t x, uint32_t y, uint32_t z) {
    int column = y % tileColumns(), row = y / tileColumns();
    Tile tile = {.left = job.range.xBegin + column * job.tileWidth, .top = job.range.yBegin + row * job.tileHeight};
    tile.width = min(job.tileWidth, (int)job.range.xEnd - tile.left);
    tile.bottom = tile.top + min(job.tileHeight, (int)job.range.yEnd - tile.top);
    tile.z = z;
    job.computeTile(&tile);
}

OUTLINE void computeTiles(void) {
    int count = tileColumns() * dividedUp(job.range.yEnd - job.range.yBegin, job.tileHeight);
    rs_script_call_t call = {.xEnd = 1, .yEnd = count, .zStart = job.range.zBegin, .zEnd = job.range.zEnd};
    rsForEachWithOptions(tiles, &call);
}
