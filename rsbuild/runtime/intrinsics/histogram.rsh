// Counts the values of each lane, or of a weighted sum of the lanes.

#define SETS 8             // of counters that take turns, so that a run of equal values need not wait on one counter
#define COUNTED_PIXELS 512 // whose sums are made at a time
#define COUNTED_CELLS (1 << 17) // in a tile, which are enough to repay adding up its counters

typedef struct {
    Words8 even, odd; // for a sum, the weights in 256ths of lanes 0 and 2, and of 1 and 3, over and over
    bool isSum;
    int totals[4][VALUES];
} Histogram;

typedef int Counts[SETS][VALUES + STEP]; // the spare ones spread the sets over the cache

// Byte n goes to set n, counted round, so each set sees one lane.
OUTLINE void countBytes(Counts counts, const uchar *from, ssize_t count) {
    for (; count >= SETS; count -= SETS, from += SETS) {
        UNROLLED for (int n = 0; n < SETS; n += 4) {
            uint pixel = AT(const Pixel, from + n);
            UNROLLED for (int lane = 0; lane < 4; lane++) counts[n + lane][pixel >> 8 * lane & 255]++;
        }
    }
    ROLLED for (int n = 0; n < count; n++) counts[n][from[n]]++;
}

// The rounded weights may add up to more than 1.
INLINE int binOf(uint sum) { return min((sum + 127) >> 8, VALUES - 1u); }

OUTLINE void sumLanes(uchar *to, const uchar *from, int count) {
    const Histogram *h = job.plan;
    int lanes = job.input.cellSize, x = 0;
    Words8 even = h->even, odd = h->odd;
    for (; lanes == 4 && x + STEP <= count; x += STEP) {
        Ints16 sums;
        UNROLLED for (int n = 0; n < 4; n++) {
            Words8 pairs = ((const Words8 *)(from + 4 * x))[n];
            uint4 halves = BITS_AS(uint4, (pairs & (ushort)255) * even + (pairs >> 8) * odd); // at most 255 * 257
            ((uint4 *)&sums)[n] = ((halves & 0xffff) + (halves >> 16) + 127) >> 8;
        }
        AT(Bytes16, to + x) = CONVERT(CLAMPED_TO_BYTE(Ints16, sums), Bytes16);
    }
    uint weights[4] = {even.x, odd.x, even.y, odd.y};
    ROLLED for (; x < count; x++) {
        uint sum = 0;
        ROLLED for (int lane = 0; lane < lanes; lane++) sum += weights[lane] * from[x * lanes + lane];
        to[x] = binOf(sum);
    }
}

OUTLINE void countTile(const Tile *tile) {
    Histogram *h = job.plan;
    Counts counts = {{0}};
    uchar sums[COUNTED_PIXELS];
    int size = job.input.cellSize, lanes = h->isSum ? 1 : size;
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *from = inputCell(tile->left, y, tile->z);
        if (!h->isSum) countBytes(counts, from, tile->width * size);
        for (int x = 0; h->isSum && x < tile->width; x += COUNTED_PIXELS) {
            int count = min(tile->width - x, COUNTED_PIXELS);
            sumLanes(sums, from + x * size, count);
            countBytes(counts, sums, count);
        }
    }
    ROLLED for (int set = SETS - 1; set >= lanes; set--) {
        Ints16 *to = (Ints16 *)counts[set - lanes], *from = (Ints16 *)counts[set];
        ROLLED for (int n = 0; n < VALUES / STEP; n++) to[n] += from[n];
    }
    ROLLED for (int lane = 0; lane < job.output.lanes; lane++) {
        ROLLED for (int bin = 0; bin < VALUES; bin++) {
            if (counts[lane][bin]) rsAtomicAdd(&h->totals[lane][bin], counts[lane][bin]);
        }
    }
}

OUTLINE void countPicture(Histogram *h, const Range *range) {
    Picture *out = &job.output;
    REQUIRE(isBytes(&job.input), WRONG_ELEMENT, "a histogram needs cells of 1 to 4 bytes");
    REQUIRE(out->type != RS_TYPE_NONE, WRONG_ELEMENT,
            "the counts need an element of 32-bit integers; for rsbuild_histogram, lanes must be 1, 2 or 4");
    REQUIRE(out->type == RS_TYPE_SIGNED_32 || out->type == RS_TYPE_UNSIGNED_32, WRONG_ELEMENT,
            "the counts must be 32-bit integers, with 1 to 4 lanes");
    REQUIRE(out->width == VALUES && out->height * out->depth == 1, WRONG_SIZE,
            "the counts must be one row of 256 cells");
    REQUIRE(out->lanes <= (h->isSum ? 1 : job.input.lanes), WRONG_ELEMENT,
            "the counts have more lanes than there are to count");
    if (!takeRange(range, &job.input)) return;
    planBands(countTile, h, COUNTED_CELLS);
    computeTiles();
    ROLLED for (int lane = 0; lane < stored(out->lanes); lane++) {
        ROLLED for (int bin = 0; bin < VALUES; bin++) ((int *)cellOf(out, bin, 0, 0))[lane] = h->totals[lane][bin];
    }
}

void histogram(rs_allocation in, rs_allocation counts, Range range) {
    Histogram h = {0};
    if (takePictures(&in, &counts)) countPicture(&h, &range);
}

void histogramDot(rs_allocation in, rs_allocation counts, Range range, float4 weights) {
    if (!takePictures(&in, &counts)) return;
    bool areShares = weights.x >= 0 && weights.y >= 0 && weights.z >= 0 && weights.w >= 0;
    REQUIRE(areShares && weights.x + weights.y + weights.z + weights.w <= 1, WRONG_VALUE,
            "a histogram's weights must not be negative, or add up to more than 1");
    if (job.input.lanes == 3) weights.w = 0;
    ushort4 rounded = convert_ushort4(weights * VALUES + 0.5f);
    Histogram h = {rounded.xzxzxzxz, rounded.ywywywyw, true};
    countPicture(&h, &range);
}
