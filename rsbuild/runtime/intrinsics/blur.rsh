// A Gaussian blur: along each row, into a ring of rows, and then down the ring.
//
// Values have 6 bits of fraction, so that the two at each distance add up within a short and share a multiplication.
// The weights add up to exactly 1, and rounding costs each pass at most 26 / 128, so an even colour stays as it is.

#define MOST_RADIUS 25
#define MOST_TAPS (2 * MOST_RADIUS + 1)
#define BLUR_BITS 6
#define BLUR_VALUES 1024 // across the widest tile
#define RING_VALUES 14000 // with the rest, this fits the first cache of a core

typedef struct {
    int reach;
    int fours, threes;              // the distances up to these are taken in groups of four, and then of three
    short weights[MOST_RADIUS + 4]; // by distance, with room to read four from any
} Bell;

// What is summed: the rows of the ring around one, or with `lanes` the cells of one row around each.
typedef struct {
    const short *const *rows;
    const short *row;
    int lanes;
    ssize_t column;
} Line;

INLINE const short *atDistance(Line line, ssize_t d) {
    return (line.lanes ? line.row + d * line.lanes : line.rows[d]) + line.column;
}

INLINE Shorts16 pairAt(Line line, ssize_t d, int vector) {
    return shortsAt(atDistance(line, -d) + vector * STEP) + shortsAt(atDistance(line, d) + vector * STEP);
}

INLINE void addGroup(Shorts16 *sums, Line line, const Bell *bell, ssize_t d, int count) {
    Shorts4 weights = WEIGHT(Shorts4, AT(const Shorts4, bell->weights + d));
    UNROLLED for (int first = 0; first < 2; first++) { // cells that are two apart share loads
        FOR_EACH_VECTOR(n) {
            UNROLLED for (int k = first; k < count; k += 2) {
                sums[n] += weighted(pairAt(line, d + k, n), weights[k]);
            }
        }
    }
}

// The weighted sums for a row of the tile: shorts from the pass across, and finished bytes from the one down.
INLINE void sumLine(void *to, ssize_t values, Line line) {
    const Bell *bell = job.plan;
    ssize_t fours = bell->fours, threes = bell->threes, reach = bell->reach;
    Shorts16 centre = WEIGHT(Shorts16, (Shorts16)bell->weights[0]);
    for (line.column = 0; line.column < values; line.column += BLOCK) {
        Shorts16 sums[VECTORS];
        FOR_EACH_VECTOR(n) sums[n] = weighted(shortsAt(atDistance(line, 0) + n * STEP), centre);
        ssize_t d = 1;
        ROLLED for (; d <= fours; d += 4) addGroup(sums, line, bell, d, 4);
        ROLLED for (; d <= threes; d += 3) addGroup(sums, line, bell, d, 3);
        ROLLED for (; d <= reach; d++) addGroup(sums, line, bell, d, 1);
        FOR_EACH_VECTOR(n) {
            if (line.lanes) ((Shorts16 *)((short *)to + line.column))[n] = sums[n];
            else ((Bytes16 *)((uchar *)to + line.column))[n] = narrowed(sums[n], weightOfUnit(BLUR_BITS));
        }
    }
}

OUTLINE void blurAcross(short *to, ssize_t values, const short *row) {
    if (job.input.lanes == 4) sumLine(to, values, (Line){.row = row, .lanes = 4});
    else sumLine(to, values, (Line){.row = row, .lanes = 1});
}

OUTLINE void blurDown(uchar *to, ssize_t values, const short *const *rows) { sumLine(to, values, (Line){rows}); }

// A row of the ring is a little longer than the tile's, which spreads the rows over the sets of the cache.
INLINE int ringStride(int values) { return dividedUp(values, BLOCK) * BLOCK + STEP; }

OUTLINE void blurTile(const Tile *tile) {
    short __attribute__((aligned(64))) ring[RING_VALUES], row[BLUR_VALUES + 4 * MOST_TAPS + BLOCK];
    const short *down[2 * MOST_TAPS];
    uchar spare[BLUR_VALUES];
    int reach = ((const Bell *)job.plan)->reach, taps = 2 * reach + 1;
    int lanes = job.input.lanes, values = tile->width * lanes;
    for (int t = 0; t < taps; t++) down[t] = down[t + taps] = ring + t * ringStride(values);
    for (int y = tile->top - reach, newest = 0; y < tile->bottom + reach; y++) {
        bool repeats = y > tile->top - reach && (y <= 0 || y >= job.input.height);
        if (repeats) {
            copyBytes((short *)down[newest], down[newest + taps - 1], values * sizeof(short));
        } else {
            readShorts(row, tile, y, reach, BLUR_BITS);
            blurAcross((short *)down[newest], values, row + reach * lanes);
        }
        newest = newest + 1 == taps ? 0 : newest + 1;
        if (y - reach < tile->top) continue;
        blurDown(startRow(tile, y - reach, spare), values, down + newest + reach);
        finishRow(tile, y - reach, spare);
    }
}

// e to the power of -x, for x from 0 to 4, by its series. That has the same bits on every target.
INLINE float decay(float x) {
    float sum = 1;
    ROLLED for (int n = 20; n; n--) sum = 1 + sum * x / n;
    return 1 / sum;
}

INLINE void shapeBell(Bell *bell, float radius) {
    float sigma = 0.4f * radius + 0.6f, heights[MOST_RADIUS + 1], total = 1;
    int reach = (int)radius + ((int)radius < radius), rest = 1 << 15; // the centre takes what rounding leaves
    bell->reach = reach;
    int inThrees = 3 * (-reach & 3); // which leaves a multiple of 4; only 1, 2 and 5 are too small for that
    bell->fours = inThrees <= reach ? reach - inThrees : reach / 4 * 4;
    bell->threes = inThrees <= reach ? reach : 0;
    for (int d = 1; d <= reach; d++) total += 2 * (heights[d] = decay(d * d / (2 * sigma * sigma)));
    for (int d = 1; d <= reach; d++) {
        short weight = nearest(heights[d] / total * (1 << 15));
        bell->weights[d] = weight;
        rest -= 2 * weight;
    }
    bell->weights[0] = rest;
}

void blur(rs_allocation in, rs_allocation out, Range range, float radius) {
    if (!takePictures(&in, &out)) return;
    REQUIRE(radius > 0 && radius <= MOST_RADIUS, WRONG_VALUE, "a blur needs a radius above 0 and at most 25");
    int lanes = job.input.lanes;
    REQUIRE(isBytes(&job.input) && (lanes == 1 || lanes == 4), WRONG_ELEMENT, "a blur needs cells of 1 or 4 bytes");
    if (!areFlatAndAlike(&job.input, &job.output) || !haveSameSize(&job.input, &job.output)) return;
    if (!takeRange(&range, &job.output)) return;
    Bell bell;
    shapeBell(&bell, radius);
    int values = min((RING_VALUES / (2 * bell.reach + 1) - STEP) / BLOCK * BLOCK, BLUR_VALUES);
    int rows = 128 + 24 * bell.reach; // a tall tile repeats less of its neighbours' work
    planTiles(blurTile, &bell, values / lanes, rows);
    compute(bell.reach);
}
