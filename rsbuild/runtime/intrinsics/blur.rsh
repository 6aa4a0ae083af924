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
    Shorts8 weights[MOST_RADIUS + 1]; // by distance
} Bell;

// The weighted sums of the rows around `*centre`, as shorts or as finished bytes.
INLINE void sumBell(void *to, ssize_t values, const short *const *centre, bool toBytes) {
    const Bell *bell = job.plan;
    ssize_t reach = bell->reach;
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS], weight = WEIGHT(Shorts16, (Shorts16)bell->weights[0].x);
        FOR_EACH_VECTOR(n) sums[n] = weighted(((const Shorts16 *)(*centre + i))[n], weight);
        ssize_t d = reach;
        ROLLED do {
            const Shorts16 *a = (const Shorts16 *)(centre[-d] + i), *b = (const Shorts16 *)(centre[d] + i);
            Shorts8 w = WEIGHT(Shorts8, bell->weights[d]);
            weight = SHUFFLE(w, w, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
            FOR_EACH_VECTOR(n) sums[n] += weighted(a[n] + b[n], weight);
        } while (--d);
        FOR_EACH_VECTOR(n) {
            if (toBytes) {
                ((Bytes16 *)((uchar *)to + i))[n] = narrowed(sums[n], weightOfUnit(BLUR_BITS));
            } else {
                ((Shorts16 *)((short *)to + i))[n] = sums[n];
            }
        }
    }
}

// A row of the ring is a little longer than the tile's, which spreads the rows over the sets of the cache.
INLINE int ringStride(int values) { return dividedUp(values, BLOCK) * BLOCK + STEP; }

OUTLINE void blurTile(const Tile *tile) {
    short __attribute__((aligned(64))) ring[RING_VALUES], row[BLUR_VALUES + 4 * MOST_TAPS + BLOCK];
    const short *across[MOST_TAPS], *down[2 * MOST_TAPS];
    uchar spare[BLUR_VALUES];
    int reach = ((const Bell *)job.plan)->reach, taps = 2 * reach + 1;
    int lanes = job.input.lanes, values = tile->width * lanes;
    for (int t = 0; t < taps; t++) {
        across[t] = row + t * lanes;
        down[t] = down[t + taps] = ring + t * ringStride(values);
    }
    for (int y = tile->top - reach, newest = 0; y < tile->bottom + reach; y++) {
        bool repeats = y > tile->top - reach && (y <= 0 || y >= job.input.height);
        if (repeats) {
            copyBytes((short *)down[newest], down[newest + taps - 1], values * sizeof(short));
        } else {
            readShorts(row, tile, y, reach, BLUR_BITS);
            sumBell((short *)down[newest], values, across + reach, false);
        }
        newest = newest + 1 == taps ? 0 : newest + 1;
        if (y - reach < tile->top) continue;
        sumBell(startRow(tile, y - reach, spare), values, down + newest + reach, true);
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
    int reach = radius, rest = 1 << 15;
    bell->reach = reach += reach < radius;
    for (int d = 1; d <= reach; d++) total += 2 * (heights[d] = decay(d * d / (2 * sigma * sigma)));
    for (int d = 1; d <= reach; d++) {
        short weight = nearest(heights[d] / total * (1 << 15));
        bell->weights[d] = weight;
        rest -= 2 * weight;
    }
    bell->weights[0] = (short)rest;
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
