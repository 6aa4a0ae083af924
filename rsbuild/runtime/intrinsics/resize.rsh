// Catmull-Rom interpolation: along the rows of the input that are needed, each once, and then between four of those.

// The four cells of the input around the centre of a cell of the output, along one axis.
typedef struct {
    Floats4 weights;
    int first; // it and the next three may lie outside the input
} Taps;

INLINE Taps tapsFor(int place, int inSize, int outSize) {
    float position = (place + 0.5f) * ((float)inSize / outSize) - 0.5f;
    int cell = (int)(position + 1) - 1;
    float t = position - cell;
    Floats4 cubic = {-0.5f, 1.5f, -1.5f, 0.5f}, square = {1, -2.5f, 2, -0.5f}, linear = {-0.5f, 0, 0.5f, 0};
    return (Taps){((cubic * t + square) * t + linear) * t + (Floats4){0, 1, 0, 0}, cell - 1};
}

// ---- In floats ----

#define RESIZED_PIXELS (FLOAT_VALUES / 4) // across a tile

INLINE Floats4 pixelAt(const uchar *row, int x, int lanes, bool isFloat) {
    const float *floats = (const float *)row;
    int first = lanes * x, last = first + lanes - 1;
    if (lanes == 4 && isFloat) return AT(const Floats4, floats + first);
    if (lanes == 4) return CONVERT(AT(const Bytes4, row + first), Floats4);
    return isFloat ? (Floats4){floats[first], floats[last], 0, 0} : (Floats4){row[first], row[last], 0, 0};
}

OUTLINE void resizeFloatRow(float *to, const uchar *row, const Taps *taps, int count) {
    int lanes = stored(job.input.lanes), last = job.input.width - 1;
    bool isFloat = isFloats(&job.input);
    for (; count--; taps++, to += lanes) {
        Floats4 sum = pixelAt(row, clamp(taps->first, 0, last), lanes, isFloat) * taps->weights[0];
        for (int i = 1; i < 4; i++) {
            sum += pixelAt(row, clamp(taps->first + i, 0, last), lanes, isFloat) * taps->weights[i];
        }
        AT(Floats4, to) = sum; // the next pixel replaces the lanes that are too many
    }
}

OUTLINE void resizeFloats(const Tile *tile) {
    Taps across[RESIZED_PIXELS];
    float ring[4][FLOAT_VALUES], sums[FLOAT_VALUES];
    int held[4] = {-1, -1, -1, -1}, values = tile->width * stored(job.input.lanes);
    for (int x = 0; x < tile->width; x++) across[x] = tapsFor(tile->left + x, job.input.width, job.output.width);
    for (int y = tile->top; y < tile->bottom; y++) {
        const float *rows[4];
        Taps down = tapsFor(y, job.input.height, job.output.height);
        ROLLED for (int i = 0; i < 4; i++) {
            int row = clamp(down.first + i, 0, job.input.height - 1), slot = row & 3;
            if (held[slot] != row) resizeFloatRow(ring[slot], inputCell(0, row, 0), across, tile->width);
            held[slot] = row;
            rows[i] = ring[slot];
        }
        for (int i = 0; i < values; i += STEP) {
            Floats16 sum = AT(const Floats16, rows[0] + i) * down.weights[0];
            for (int n = 1; n < 4; n++) sum += AT(const Floats16, rows[n] + i) * down.weights[n];
            AT(Floats16, sums + i) = sum;
        }
        writeFloats(sums, tile, y);
    }
}

// ---- In fixed point ----
//
// Weights have 14 bits of fraction, so that 1 and a little more fit, and each pass leaves values one bit fewer.
// Rounding values costs at most 0.11 in all, and rounding weights at most 0.08.

#define RESIZED_VALUES 1024 // across a tile
#define WEIGHT_BITS 14

// For each pixel across a tile, four cells in a row, all inside the input, and a weight for each of their bytes.
typedef struct {
    short weights[4 * RESIZED_VALUES];
    uint offsets[RESIZED_VALUES]; // in bytes
} Windows;

INLINE Shorts4 fixedWeights(Floats4 weights) {
    // Adding 1 makes them positive, so that the conversion rounds down.
    return CONVERT(CONVERT((weights + 1) * (1 << WEIGHT_BITS) + 0.5f, Ints4) - (1 << WEIGHT_BITS), Shorts4);
}

// The weights of cells beyond an edge go to the cell at that edge.
OUTLINE void moveInside(Taps *taps, int size) {
    int first = clamp(taps->first, 0, size - 4);
    float weights[4] = {0};
    ROLLED for (int i = 0; i < 4; i++) weights[clamp(taps->first + i, 0, size - 1) - first] += taps->weights[i];
    *taps = (Taps){AT(Floats4, weights), first};
}

INLINE void placeWindows(Windows *windows, const Tile *tile) {
    int lanes = job.input.cellSize, width = job.input.width;
    for (int x = 0; x < tile->width; x++) {
        Taps taps = tapsFor(tile->left + x, width, job.output.width);
        if (taps.first < 0 || taps.first > width - 4) moveInside(&taps, width);
        Shorts4 w = fixedWeights(taps.weights);
        short *to = windows->weights + 4 * lanes * x;
        if (lanes == 1) AT(Shorts4, to) = w;
        if (lanes == 2) AT(Shorts8, to) = w.xxyyzzww;
        if (lanes == 4) AT(Shorts16, to) = w.xxxxyyyyzzzzwwww;
        windows->offsets[x] = taps.first * lanes;
    }
}

// As many windows as fill a vector, times their weights.
INLINE Shorts16 weightedWindows(const uchar *row, const uint *offsets, const short *weights, int lanes) {
    Bytes16 bytes;
    if (lanes == 4) bytes = AT(const Bytes16, row + offsets[0]);
    if (lanes == 2) bytes.lo = AT(const Bytes8, row + offsets[0]), bytes.hi = AT(const Bytes8, row + offsets[1]);
    if (lanes == 1) {
        uint4 windows;
        UNROLLED for (int n = 0; n < 4; n++) windows[n] = AT(const Pixel, row + offsets[n]);
        bytes = BITS_AS(Bytes16, windows);
    }
    return weighted(AT(const Shorts16, weights), widened(bytes, BYTE_BITS));
}

// Adds cells of 1 or 2 lanes in pairs.
INLINE Shorts8 pairSums(Shorts16 v, int lanes) {
    if (lanes == 1) return v.even + v.odd;
    return BITS_AS(Shorts8, BITS_AS(Ints8, v).even) + BITS_AS(Shorts8, BITS_AS(Ints8, v).odd);
}

INLINE Shorts8 windowSums(Shorts16 a, Shorts16 b, int lanes) {
    Shorts16 halves;
    if (lanes == 4) {
        halves.lo = a.lo + a.hi, halves.hi = b.lo + b.hi;
        return halves.s012389ab + halves.s4567cdef;
    }
    halves.lo = pairSums(a, lanes), halves.hi = pairSums(b, lanes);
    return pairSums(halves, lanes);
}

INLINE void resizeRowOf(short *to, const uchar *row, const Windows *windows, ssize_t values, int lanes) {
    const uint *offsets = windows->offsets;
    const short *weights = windows->weights;
    size_t stride = job.input.stride;
    int inVector = 4 / lanes;
    for (short *end = to + values; to < end; to += STEP) {
        __builtin_prefetch(row + offsets[0] + stride);
        Shorts16 terms[4];
        UNROLLED for (int n = 0; n < 4; n++, offsets += inVector, weights += STEP) {
            terms[n] = weightedWindows(row, offsets, weights, lanes);
        }
        UNROLLED for (int n = 0; n < 2; n++) ((Shorts8 *)to)[n] = windowSums(terms[2 * n], terms[2 * n + 1], lanes);
    }
}

OUTLINE void resizeRow(short *to, const uchar *row, const Windows *windows, int values) {
    if (job.input.cellSize == 1) resizeRowOf(to, row, windows, values, 1);
    else if (job.input.cellSize == 2) resizeRowOf(to, row, windows, values, 2);
    else resizeRowOf(to, row, windows, values, 4);
}

INLINE void mixRows(uchar *to, ssize_t values, const short *const *rows, Shorts4 weights) {
    weights = WEIGHT(Shorts4, weights);
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS] = {0};
        UNROLLED for (int t = 0; t < 4; t++) {
            FOR_EACH_VECTOR(n) sums[n] += weighted(((const Shorts16 *)(rows[t] + i))[n], weights[t]);
        }
        FOR_EACH_VECTOR(n) ((Bytes16 *)(to + i))[n] = narrowed(sums[n], weightOfUnit(BYTE_BITS - 2));
    }
}

OUTLINE void resizeBytes(const Tile *tile) {
    Windows __attribute__((aligned(64))) windows = {0}; // those past the tile's end read the start of the row
    short __attribute__((aligned(64))) ring[4][RESIZED_VALUES + STEP];
    uchar spare[RESIZED_VALUES];
    int held[4] = {-1, -1, -1, -1}, values = tile->width * job.input.cellSize;
    placeWindows(&windows, tile);
    for (int y = tile->top; y < tile->bottom; y++) {
        const short *rows[4];
        Taps down = tapsFor(y, job.input.height, job.output.height);
        UNROLLED for (int i = 0; i < 4; i++) {
            int row = clamp(down.first + i, 0, job.input.height - 1), slot = row & 3;
            if (held[slot] != row) resizeRow(ring[slot], inputCell(0, row, 0), &windows, values);
            held[slot] = row;
            rows[i] = ring[slot];
        }
        mixRows(startRow(tile, y, spare), values, rows, fixedWeights(down.weights));
        finishRow(tile, y, spare);
    }
}

void resize(rs_allocation in, rs_allocation out, Range range) {
    if (!takePictures(&in, &out) || !areFlatAndAlike(&job.input, &job.output)) return;
    if (!takeRange(&range, &job.output)) return;
    if (isBytes(&job.input) && job.input.width >= 4) {
        planTiles(resizeBytes, NULL, RESIZED_VALUES / job.input.cellSize, 128);
    } else {
        planTiles(resizeFloats, NULL, RESIZED_PIXELS, 64);
    }
    computeAside(overlapsOutput(&job.input));
}
