// A square of 3 or 5 coefficients a side. Each row of the input is converted once, into a ring of rows.

#define MOST_SIDE 5
#define SQUARE (MOST_SIDE * MOST_SIDE)
#define CONVOLVED_VALUES 2048 // across a tile that is computed in shorts

typedef struct Weights {
    float values[SQUARE]; // row by row
} Weights;

typedef struct {
    int side;
    Floats4 coefficients[SQUARE];
    int bits;
    Shorts8 weights[MOST_SIDE]; // in fixed point, a row in each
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

INLINE void addRow(Shorts16 *sums, const short *row, Shorts8 weights, int side, ssize_t lanes) {
    weights = WEIGHT(Shorts8, weights);
    UNROLLED for (int first = 0; first < 2; first++) { // cells that are two apart share loads
        FOR_EACH_VECTOR(n) {
            UNROLLED for (int x = first; x < side; x += 2) {
                sums[n] += weighted(shortsAt(row + x * lanes + n * STEP), weights[x]);
            }
        }
    }
}

INLINE void sumSquare(uchar *to, ssize_t values, const short *const *rows, int side, ssize_t lanes) {
    const Square *square = job.plan;
    Shorts16 unit = weightOfUnit(square->bits);
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS] = {0};
        ROLLED for (int y = 0; y < side; y++) addRow(sums, rows[y] + i, square->weights[y], side, lanes);
        FOR_EACH_VECTOR(n) ((Bytes16 *)(to + i))[n] = narrowed(sums[n], unit);
    }
}

// The commonest case has few enough rows and weights to keep them in registers.
INLINE void sumSmallSquare(uchar *to, ssize_t values, const short *const *rows) {
    const Square *square = job.plan;
    const short *above = rows[0], *middle = rows[1], *below = rows[2];
    Shorts8 weights[] = {square->weights[0], square->weights[1], square->weights[2]};
    Shorts16 unit = weightOfUnit(square->bits);
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS] = {0};
        addRow(sums, above + i, weights[0], 3, 4);
        addRow(sums, middle + i, weights[1], 3, 4);
        addRow(sums, below + i, weights[2], 3, 4);
        FOR_EACH_VECTOR(n) ((Bytes16 *)(to + i))[n] = narrowed(sums[n], unit);
    }
}

OUTLINE void convolveShorts(uchar *to, ssize_t values, const short *const *rows, int side) {
    int lanes = job.input.cellSize;
    if (side == 3 && lanes == 4) sumSmallSquare(to, values, rows);
    else if (side == 3) sumSquare(to, values, rows, 3, lanes);
    else if (lanes == 4) sumSquare(to, values, rows, MOST_SIDE, 4);
    else sumSquare(to, values, rows, MOST_SIDE, lanes);
}

OUTLINE void convolveBytes(const Tile *tile) {
    short __attribute__((aligned(64))) ring[MOST_SIDE][CONVOLVED_VALUES + BLOCK];
    const short *rows[2 * MOST_SIDE];
    uchar spare[CONVOLVED_VALUES];
    int side = ((const Square *)job.plan)->side, reach = side / 2, values = tile->width * job.input.cellSize;
    for (int i = 0; i < side; i++) rows[i] = rows[i + side] = ring[i];
    for (int y = tile->top - reach, newest = 0; y < tile->bottom + reach; y++) {
        readShorts(ring[newest], tile, y, reach, BYTE_BITS);
        newest = newest + 1 == side ? 0 : newest + 1;
        if (y - reach < tile->top) continue;
        convolveShorts(startRow(tile, y - reach, spare), values, rows + newest, side);
        finishRow(tile, y - reach, spare);
    }
}

INLINE bool planFixedPoint(Square *square, const float *coefficients) {
    int side = square->side, bits = BYTE_BITS;
    while (bits && !fitsFixedPoint(coefficients, side * side, 0, bits)) bits--;
    for (int i = 0; bits && i < side * side; i++) {
        square->weights[i / side][i % side] = nearest(coefficients[i] * weightScale(bits));
    }
    square->bits = bits;
    return bits > 0;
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
