// A square of 3 or 5 coefficients a side. Each row of the input is converted once, into a ring of rows.

#define MOST_SIDE 5
#define SQUARE (MOST_SIDE * MOST_SIDE)
#define CONVOLVED_VALUES 2048 // across a tile that is computed in shorts
#define GROUP 4               // taps in a round of the loop; 5, 9 and 25 are all one more than a multiple of it

typedef struct Weights {
    float values[SQUARE]; // row by row
} Weights;

typedef struct {
    int side;
    Floats4 coefficients[SQUARE];
    // In fixed point, the taps are those whose weights are not 0, and enough others to fill the last group.
    int bits, taps, places[SQUARE];
    short weights[SQUARE + 2 * GROUP];
} Square;

// ---- In floats ----

INLINE void convolveRow(float *to, int values, const float *const *rows, const Floats4 *weights, int side) {
    ssize_t lanes = stored(job.input.lanes);
    for (int i = 0; i < values; i += STEP) {
        Floats16 sum = 0;
        ROLLED for (int y = 0; y < side; y++) {
            UNROLLED for (int x = 0; x < side; x++) {
                Floats4 w = weights[y * side + x];
                Floats16 weight = SHUFFLE(w, w, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3);
                sum += AT(const Floats16, rows[y] + i + x * lanes) * weight;
            }
        }
        AT(Floats16, to + i) = sum;
    }
}

OUTLINE void convolveFloats(const Tile *tile) {
    const Square *square = job.plan;
    float ring[MOST_SIDE][FLOAT_VALUES + 2 * STEP], sums[FLOAT_VALUES];
    const float *rows[2 * MOST_SIDE];
    int side = square->side, reach = side / 2, values = tile->width * stored(job.input.lanes);
    for (int i = 0; i < side; i++) rows[i] = rows[i + side] = ring[i];
    for (int y = tile->top - reach, newest = 0; y < tile->bottom + reach; y++) {
        readFloats(ring[newest], tile, y, reach);
        newest = newest + 1 == side ? 0 : newest + 1;
        if (y - reach < tile->top) continue;
        if (side == 3) {
            convolveRow(sums, values, rows + newest, square->coefficients, 3);
        } else {
            convolveRow(sums, values, rows + newest, square->coefficients, MOST_SIDE);
        }
        writeFloats(sums, tile, y - reach);
    }
}

// ---- In fixed point ----

INLINE void sumTaps(uchar *to, ssize_t values, const short *const *taps, const Square *square, ssize_t count) {
    Shorts16 unit = weightOfUnit(square->bits), first = WEIGHT(Shorts16, (Shorts16)square->weights[0]);
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS];
        FOR_EACH_VECTOR(n) sums[n] = weighted(((const Shorts16 *)(taps[0] + i))[n], first);
        ssize_t t = 1;
        ROLLED do {
            Shorts8 weights = WEIGHT(Shorts8, AT(const Shorts8, square->weights + t));
            UNROLLED for (int k = 0; k < GROUP; k++, t++) {
                FOR_EACH_VECTOR(n) sums[n] += weighted(((const Shorts16 *)(taps[t] + i))[n], weights[k]);
            }
        } while (t < count);
        FOR_EACH_VECTOR(n) ((Bytes16 *)(to + i))[n] = narrowed(sums[n], unit);
    }
}

OUTLINE void convolveBytes(const Tile *tile) {
    const Square *square = job.plan;
    short __attribute__((aligned(64))) ring[MOST_SIDE][CONVOLVED_VALUES + BLOCK];
    const short *taps[MOST_SIDE][SQUARE]; // for each place of the top row in the ring
    uchar spare[CONVOLVED_VALUES];
    int side = square->side, reach = side / 2, lanes = job.input.cellSize;
    for (int top = 0; top < side; top++) {
        for (int t = 0; t < square->taps; t++) {
            taps[top][t] = ring[(top + square->places[t] / side) % side] + square->places[t] % side * lanes;
        }
    }
    for (int y = tile->top - reach, newest = 0; y < tile->bottom + reach; y++) {
        readShorts(ring[newest], tile, y, reach, BYTE_BITS);
        newest = newest + 1 == side ? 0 : newest + 1;
        if (y - reach < tile->top) continue;
        sumTaps(startRow(tile, y - reach, spare), tile->width * lanes, taps[newest], square, square->taps);
        finishRow(tile, y - reach, spare);
    }
}

INLINE bool planFixedPoint(Square *square, const float *coefficients) {
    int count = square->side * square->side, bits = BYTE_BITS, taps = 0;
    while (bits && !fitsFixedPoint(coefficients, count, 0, bits)) bits--;
    if (!bits) return false;
    for (int i = 0; i < count; i++) {
        short weight = nearest(coefficients[i] * weightScale(bits));
        if (weight) square->places[taps] = i, square->weights[taps++] = weight;
    }
    square->bits = bits;
    square->taps = 1 + dividedUp(max(taps - 1, 1), GROUP) * GROUP;
    return true;
}

void convolve(rs_allocation in, rs_allocation out, Range range, int side, Weights weights) {
    if (!takePictures(&in, &out)) return;
    REQUIRE(side == 3 || side == MOST_SIDE, WRONG_VALUE, "a convolution needs 3 by 3 or 5 by 5 weights");
    if (!areFlatAndAlike(&job.input, &job.output) || !haveSameSize(&job.input, &job.output)) return;
    if (!takeRange(&range, &job.output)) return;
    Square square = {side};
    int lanes = stored(job.input.lanes);
    if (isBytes(&job.input) && planFixedPoint(&square, weights.values)) {
        planTiles(convolveBytes, &square, CONVOLVED_VALUES / lanes, 128);
    } else {
        for (int i = 0; i < side * side; i++) square.coefficients[i] = weights.values[i];
        planTiles(convolveFloats, &square, FLOAT_VALUES / lanes, 64);
    }
    compute(side / 2);
}
