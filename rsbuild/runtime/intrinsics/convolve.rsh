// A square of 3 or 5 coefficients a side, which `numbers` holds row by row. Each row of the input is converted once.

#define MOST_SIDE 5

INLINE void convolveRow(float *to, int values, const float *const *rows, const Floats4 *weights, int side) {
    long lanes = stored(job.inLanes);
    for (int i = 0; i < values; i += STEP) {
        Floats16 sum = 0;
#pragma nounroll
        for (int y = 0; y < side; y++) {
#pragma unroll
            for (int x = 0; x < side; x++) {
                Floats4 w = weights[y * side + x];
                Floats16 weight = SHUFFLE(w, w, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3);
                sum += AT(const Floats16, rows[y] + i + x * lanes) * weight;
            }
        }
        AT(Floats16, to + i) = sum;
    }
}

OUTLINE void convolve(const Tile *tile) {
    enum { PADDED = TILE_VALUES + 2 * STEP };
    float ring[MOST_SIDE][PADDED], spare[PADDED], sums[TILE_VALUES];
    const float *rows[2 * MOST_SIDE];
    Floats4 weights[MOST_SIDE * MOST_SIDE];
    int side = job.mode, radius = side / 2, values = tile->width * stored(job.inLanes);
    for (int i = 0; i < side * side; i++) weights[i] = numbers[i];
    for (int i = 0; i < side; i++) rows[i] = rows[i + side] = ring[i];
    for (int y = tile->top - radius, newest = 0; y < tile->bottom + radius; y++) {
        readFloats(ring[newest], tile->left - radius, tile->width + 2 * radius, y, tile->z, (uchar *)spare);
        newest = newest + 1 == side ? 0 : newest + 1;
        if (y - radius < tile->top) continue;
        if (side == 3) {
            convolveRow(sums, values, rows + newest, weights, 3);
        } else {
            convolveRow(sums, values, rows + newest, weights, MOST_SIDE);
        }
        writeFloats(sums, tile, y - radius);
    }
}
