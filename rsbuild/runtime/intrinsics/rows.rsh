// The reading and writing of pieces of rows. Nothing here touches a byte beyond the picture's cells.

#define FLOAT_VALUES 512 // across a tile that is computed in floats

// The picture's top and bottom rows repeat for ever.
INLINE const uchar *inputCell(int x, int y, int z) {
    y = clamp(y, 0, job.input.height - 1);
    return cellOf(&job.input, x, job.inputRows ? y % job.inputRows : y, z);
}

INLINE uchar *outputRow(const Tile *tile, int y) { return cellOf(&job.output, tile->left, y, tile->z); }

// ---- Pixel by pixel ----

typedef void PixelFunction(uchar *to, const uchar *from, ssize_t values); // for whole blocks

INLINE void mapPixels(const Tile *tile, PixelFunction *function) {
    int rest = 4 * tile->width % BLOCK, whole = 4 * tile->width - rest;
    uchar lastFrom[BLOCK], lastTo[BLOCK];
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *from = inputCell(tile->left, y, tile->z);
        uchar *to = outputRow(tile, y);
        function(to, from, whole);
        if (!rest) continue;
        copyBytes(lastFrom, from + whole, rest);
        copyBytes(lastTo, to + whole, rest);
        function(lastTo, lastFrom, BLOCK);
        copyBytes(to + whole, lastTo, rest);
    }
}

// ---- In 16 bits ----

// Fills at least `values` shorts with copies of one cell, and up to 3 more.
INLINE void repeatCell(short *to, int values, const uchar *cell, int lanes, int bits) {
    int last = lanes - 1;
    Shorts4 cells = (Shorts4){cell[0], cell[1 & last], cell[2 & last], cell[last]} << (short)bits;
    ROLLED for (int i = 0; i < values; i += 4) AT(Shorts4, to + i) = cells;
}

INLINE void widenBytes(short *to, const uchar *from, ssize_t values, int bits) {
    const uchar *end = from + values;
    size_t stride = job.input.stride;
    ROLLED for (size_t blocks = (size_t)values / BLOCK; blocks; blocks--, from += BLOCK, to += BLOCK) {
        __builtin_prefetch(from + stride); // a tile's rows are too short for the processor to think of this
        Bytes16 bytes[VECTORS];
        FOR_EACH_VECTOR(n) bytes[n] = ((const Bytes16 *)from)[n];
        FOR_EACH_VECTOR(n) ((Shorts16 *)to)[n] = widened(bytes[n], bits);
    }
    __builtin_prefetch(end + stride);
    ROLLED for (; end - from > STEP; from += STEP, to += STEP) {
        AT(Shorts16, to) = widened(AT(const Bytes16, from), bits);
    }
    if (values >= STEP) { // the last vector goes over some values again
        AT(Shorts16, to + (end - from) - STEP) = widened(AT(const Bytes16, end - STEP), bits);
    } else {
        ROLLED while (from < end) *to++ = *from++ << bits;
    }
}

// A row of the tile and `reach` cells on either side, where the picture's edges repeat, with some bits of fraction.
INLINE void readShorts(short *to, const Tile *tile, int y, int reach, int bits) {
    int lanes = job.input.cellSize, right = tile->left + tile->width;
    int before = max(reach - tile->left, 0), after = max(reach - (job.input.width - right), 0);
    int values = (tile->width + 2 * reach - before - after) * lanes;
    const uchar *from = inputCell(tile->left - reach + before, y, tile->z);
    if (before) repeatCell(to, before * lanes, from, lanes, bits);
    to += before * lanes;
    widenBytes(to, from, values, bits);
    if (after) repeatCell(to + values, after * lanes, from + values - lanes, lanes, bits);
}

// Loops write whole blocks. If a tile's rows are not that, they go to `spare` first, and `finishRow` copies them.
INLINE uchar *startRow(const Tile *tile, int y, uchar *spare) {
    return tile->width * job.output.cellSize % BLOCK ? spare : outputRow(tile, y);
}

INLINE void finishRow(const Tile *tile, int y, const uchar *spare) {
    size_t size = tile->width * job.output.cellSize;
    if (size % BLOCK) copyBytes(outputRow(tile, y), spare, size);
}

// ---- In floats ----

// As readShorts. `to` needs room for whole vectors.
OUTLINE void readFloats(float *to, const Tile *tile, int y, int reach) {
    int lanes = stored(job.input.lanes), right = tile->left + tile->width;
    int before = max(reach - tile->left, 0), after = max(reach - (job.input.width - right), 0);
    int values = (tile->width + 2 * reach - before - after) * lanes, i = 0;
    const uchar *from = inputCell(tile->left - reach + before, y, tile->z);
    to += before * lanes;
    if (isFloats(&job.input)) {
        copyBytes(to, from, values * sizeof(float));
    } else {
        for (; i + STEP <= values; i += STEP) AT(Floats16, to + i) = CONVERT(AT(const Bytes16, from + i), Floats16);
        ROLLED for (; i < values; i++) to[i] = from[i];
    }
    ROLLED for (i = -1; i >= -before * lanes; i--) to[i] = to[i + lanes];
    ROLLED for (i = values; i < values + after * lanes; i++) to[i] = to[i - lanes];
}

// Writes one row of the tile. Bytes are rounded and clamped.
OUTLINE void writeFloats(const float *from, const Tile *tile, int y) {
    int values = tile->width * stored(job.output.lanes);
    if (isFloats(&job.output)) return copyBytes(outputRow(tile, y), from, values * sizeof(float));
    uchar spare[FLOAT_VALUES], *to = startRow(tile, y, spare);
    for (int i = 0; i < values; i += STEP) {
        Ints16 rounded = CONVERT(AT(const Floats16, from + i) + 0.5f, Ints16);
        AT(Bytes16, to + i) = CONVERT(CLAMPED_TO_BYTE(Ints16, rounded), Bytes16);
    }
    finishRow(tile, y, spare);
}
