// Resizing in fixed point, for bytes.
//
// The pass across costs more than the one down, so it comes last if the output has at most half as many rows.
//
// Weights have 14 bits of fraction, so that 1 and a little more fit, and each pass leaves values one bit fewer.
// Rounding values costs at most 0.11 in all, and rounding weights at most 0.08.

#define RESIZED_VALUES 1024 // across a tile
#define SPANNED_VALUES 4096 // of the input under a tile, if the pass down comes first
#define WEIGHT_BITS 14
#define LAST_BITS (BYTE_BITS - 2)

// For each pixel across a tile, four cells in a row, all inside the input, and a weight for each of their bytes.
typedef struct {
    short weights[4 * RESIZED_VALUES];
    uint offsets[RESIZED_VALUES]; // in values, from the first window
    int start, span;              // where that one is, and how many values they all cover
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

OUTLINE void placeWindows(Windows *windows, const Tile *tile) {
    int lanes = job.input.cellSize, width = job.input.width;
    for (int x = 0; x < tile->width; x++) {
        Taps taps = tapsFor(tile->left + x, width, job.output.width);
        if (taps.first < 0 || taps.first > width - 4) moveInside(&taps, width);
        Shorts4 w = fixedWeights(taps.weights);
        short *to = windows->weights + 4 * lanes * x;
        if (lanes == 1) AT(Shorts4, to) = w;
        if (lanes == 2) AT(Shorts8, to) = w.xxyyzzww;
        if (lanes == 4) AT(Shorts16, to) = w.xxxxyyyyzzzzwwww;
        if (!x) windows->start = taps.first * lanes;
        windows->offsets[x] = taps.first * lanes - windows->start;
    }
    windows->span = windows->offsets[tile->width - 1] + 4 * lanes;
}

// ---- Across ----

// These two take as many windows as fill a vector, and multiply them by their weights.

INLINE Shorts16 weightedBytes(const uchar *row, const uint *offsets, Shorts16 weights, int lanes) {
    Bytes16 bytes;
    if (lanes == 4) bytes = AT(const Bytes16, row + offsets[0]);
    if (lanes == 2) bytes.lo = AT(const Bytes8, row + offsets[0]), bytes.hi = AT(const Bytes8, row + offsets[1]);
    if (lanes == 1) {
        uint4 windows;
        UNROLLED for (int n = 0; n < 4; n++) windows[n] = AT(const Pixel, row + offsets[n]);
        bytes = BITS_AS(Bytes16, windows);
    }
    return weighted(weights, widened(bytes, BYTE_BITS));
}

INLINE Shorts8 halfOfWindows(const short *row, const uint *offsets, int lanes) {
    if (lanes == 2) return AT(const Shorts8, row + offsets[0]);
    return SHUFFLE(AT(const Shorts4, row + offsets[0]), AT(const Shorts4, row + offsets[1]), 0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE Shorts16 weightedShorts(const short *row, const uint *offsets, Shorts16 weights, int lanes) {
    if (lanes == 4) return weighted(AT(const Shorts16, row + offsets[0]), WEIGHT(Shorts16, weights));
    Shorts16 shorts = joined(halfOfWindows(row, offsets, lanes), halfOfWindows(row, offsets + 2 / lanes, lanes));
    return weighted(shorts, WEIGHT(Shorts16, weights));
}

// Adds cells of 1 or 2 lanes in pairs.
INLINE Shorts8 pairSums(Shorts16 v, int lanes) {
    if (lanes == 1) return v.even + v.odd;
    return BITS_AS(Shorts8, BITS_AS(Ints8, v).even) + BITS_AS(Shorts8, BITS_AS(Ints8, v).odd);
}

INLINE Shorts8 windowSums(Shorts16 a, Shorts16 b, int lanes) {
    if (lanes < 4) return pairSums(joined(pairSums(a, lanes), pairSums(b, lanes)), lanes);
    Shorts16 halves = joined(a.lo + a.hi, b.lo + b.hi);
    return halves.s012389ab + halves.s4567cdef;
}

// From the input's bytes to shorts, or as the last pass from shorts to the output's bytes.
INLINE void passAcrossAs(void *to, const void *row, const Windows *windows, ssize_t values, int lanes, bool isLast) {
    const uint *offsets = windows->offsets;
    const Shorts16 *weights = (const Shorts16 *)windows->weights;
    size_t stride = job.input.stride;
    for (ssize_t i = 0; i < values; i += STEP) {
        if (!isLast) __builtin_prefetch((const uchar *)row + offsets[0] + stride);
        Shorts16 terms[4];
        UNROLLED for (int n = 0; n < 4; n++, offsets += 4 / lanes, weights++) {
            if (isLast) terms[n] = weightedShorts(row, offsets, *weights, lanes);
            else terms[n] = weightedBytes(row, offsets, *weights, lanes);
        }
        Shorts16 sums = joined(windowSums(terms[0], terms[1], lanes), windowSums(terms[2], terms[3], lanes));
        if (isLast) AT(Bytes16, (uchar *)to + i) = narrowed(sums, weightOfUnit(LAST_BITS));
        else AT(Shorts16, (short *)to + i) = sums;
    }
}

INLINE void passAcross(void *to, const void *row, const Windows *windows, ssize_t values, bool isLast) {
    if (job.input.cellSize == 1) passAcrossAs(to, row, windows, values, 1, isLast);
    else if (job.input.cellSize == 2) passAcrossAs(to, row, windows, values, 2, isLast);
    else passAcrossAs(to, row, windows, values, 4, isLast);
}

OUTLINE void firstPassAcross(short *to, const uchar *row, const Windows *windows, ssize_t values) {
    passAcross(to, row, windows, values, false);
}

// ---- Down ----

// Returns the first of the rows of the input that make up one of the output.
OUTLINE int weighRows(Shorts4 *weights, int y) {
    Taps down = tapsFor(y, job.input.height, job.output.height);
    *weights = fixedWeights(down.weights);
    return down.first;
}

INLINE Shorts16 sumOfBytes(const uchar *const *rows, ssize_t column, int vector, Shorts4 weights) {
    Shorts16 sum = 0;
    UNROLLED for (int t = 0; t < 4; t++) {
        sum += weighted(widened(((const Bytes16 *)(rows[t] + column))[vector], BYTE_BITS), weights[t]);
    }
    return sum;
}

// Covers the windows' span with whole vectors. One that would pass the end of the row starts earlier instead.
INLINE void firstPassDown(short *to, const Windows *windows, const uchar *const *rows, Shorts4 weights) {
    ssize_t start = windows->start, end = start + windows->span, last = rowBytes(&job.input) - STEP, i = start;
    ROLLED for (; i + BLOCK <= end; i += BLOCK) {
        Shorts16 sums[VECTORS];
        FOR_EACH_VECTOR(n) sums[n] = sumOfBytes(rows, i, n, weights);
        FOR_EACH_VECTOR(n) ((Shorts16 *)(to + (i - start)))[n] = sums[n];
    }
    ROLLED for (; i < end; i += STEP) {
        ssize_t column = LEAST(i, last);
        AT(Shorts16, to + (column - start)) = sumOfBytes(rows, column, 0, weights);
    }
}

INLINE void lastPassDown(uchar *to, ssize_t values, const short *const *rows, Shorts4 weights) {
    weights = WEIGHT(Shorts4, weights);
    for (ssize_t i = 0; i < values; i += BLOCK) {
        Shorts16 sums[VECTORS] = {0};
        UNROLLED for (int t = 0; t < 4; t++) {
            FOR_EACH_VECTOR(n) sums[n] += weighted(((const Shorts16 *)(rows[t] + i))[n], weights[t]);
        }
        FOR_EACH_VECTOR(n) ((Bytes16 *)(to + i))[n] = narrowed(sums[n], weightOfUnit(LAST_BITS));
    }
}

// ---- Tiles ----

OUTLINE void resizeAcrossThenDown(const Tile *tile) {
    Windows __attribute__((aligned(64))) windows = {0}; // those past the tile's end are then at its start
    short __attribute__((aligned(64))) ring[4][RESIZED_VALUES + STEP];
    uchar spare[RESIZED_VALUES];
    int held[4] = {-1, -1, -1, -1}, values = tile->width * job.input.cellSize;
    placeWindows(&windows, tile);
    for (int y = tile->top; y < tile->bottom; y++) {
        const short *rows[4];
        Shorts4 weights;
        int first = weighRows(&weights, y);
        UNROLLED for (int i = 0; i < 4; i++) {
            int row = clamp(first + i, 0, job.input.height - 1), slot = row & 3;
            if (held[slot] != row) firstPassAcross(ring[slot], inputCell(0, row, 0) + windows.start, &windows, values);
            held[slot] = row;
            rows[i] = ring[slot];
        }
        lastPassDown(startRow(tile, y, spare), values, rows, weights);
        finishRow(tile, y, spare);
    }
}

OUTLINE void resizeDownThenAcross(const Tile *tile) {
    Windows __attribute__((aligned(64))) windows = {0};
    short __attribute__((aligned(64))) room[STEP + SPANNED_VALUES + STEP], *row = room + STEP;
    uchar spare[RESIZED_VALUES];
    placeWindows(&windows, tile);
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *rows[4];
        Shorts4 weights;
        int first = weighRows(&weights, y);
        UNROLLED for (int i = 0; i < 4; i++) rows[i] = inputCell(0, first + i, 0);
        firstPassDown(row, &windows, rows, weights);
        passAcross(startRow(tile, y, spare), row, &windows, tile->width * job.input.cellSize, true);
        finishRow(tile, y, spare);
    }
}

#define MOST_SKIPPED 6            // input cells to an output cell, past which most of a first pass down goes unused
#define EXACT_POSITIONS (1 << 20) // up to this width, a float places a window to within much less than a cell

INLINE bool planFixedResize(void) {
    const Picture *in = &job.input, *out = &job.output;
    if (!isBytes(in) || in->width < 4 || max(in->width, out->width) > EXACT_POSITIONS) return false;
    int lanes = in->cellSize, shrinking = dividedUp(in->width, out->width), values = RESIZED_VALUES;
    bool downFirst = in->height / 2 >= out->height && shrinking <= MOST_SKIPPED && rowBytes(in) >= STEP;
    if (downFirst) values = min(values, (SPANNED_VALUES - BLOCK) / shrinking / BLOCK * BLOCK);
    planTiles(downFirst ? resizeDownThenAcross : resizeAcrossThenDown, NULL, values / lanes, 128);
    return true;
}
