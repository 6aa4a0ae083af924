// A Gaussian blur: along each row, into a ring of rows, and then down the ring.
//
// Values have 7 bits of fraction, so that two of them add up within 16 bits and share a multiplication. `numbers` holds
// the weight of each distance in 65536ths, with the centre's halved, as it is paired with itself. They add up to
// exactly a half, and truncation costs both passes together less than 0.25, so an even colour stays as it is.

#define MOST_RADIUS 25
#define MOST_TAPS (2 * MOST_RADIUS + 1)
#define FRACTION_BITS 7

// The weighted sums of rows, of which taps[radius] is the centre, for whole pairs of vectors.
OUTLINE void sumTaps(ushort *to, int values, const ushort *const *taps, const Words8 *weights, int radius) {
    const ushort *const *centre = taps + radius;
    for (int i = 0; i < values; i += 2 * STEP) {
        Words16 low = (ushort)((radius + 1) / 2), high = low; // what the products lose, on average
        for (long d = 0; d <= radius; d++) {
            const Words16 *a = (const Words16 *)(centre[-d] + i), *b = (const Words16 *)(centre[d] + i);
            Words16 weight = SHUFFLE(weights[d], weights[d], 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
            low += highProduct(a[0] + b[0], weight);
            high += highProduct(a[1] + b[1], weight);
        }
        AT(Words16, to + i) = low;
        AT(Words16, to + i + STEP) = high;
    }
}

OUTLINE void blur(const Tile *tile) {
    enum { PADDED = TILE_VALUES + 4 * 2 * MOST_RADIUS + 2 * STEP };
    ushort ring[MOST_TAPS][TILE_VALUES + 2 * STEP], row[PADDED], sums[TILE_VALUES];
    const ushort *across[MOST_TAPS], *down[2 * MOST_TAPS];
    uchar spare[PADDED];
    Words8 weights[MOST_RADIUS + 1];
    int radius = job.mode, taps = 2 * radius + 1, lanes = job.inLanes;
    int values = tile->width * lanes, padded = values + 2 * radius * lanes;
    for (int d = 0; d <= radius; d++) weights[d] = (ushort)numbers[d];
    for (int t = 0; t < taps; t++) {
        across[t] = row + t * lanes;
        down[t] = down[t + taps] = ring[t];
    }
    for (int y = tile->top - radius, newest = 0; y < tile->bottom + radius; y++) {
        const uchar *from = inputCells(tile->left - radius, tile->width + 2 * radius, y, tile->z, spare);
        for (int i = 0; i < padded; i += STEP) {
            AT(Words16, row + i) = CONVERT(getBytes(from + i, padded - i), Words16) << FRACTION_BITS;
        }
        sumTaps(ring[newest], values, across, weights, radius);
        newest = newest + 1 == taps ? 0 : newest + 1;
        if (y - radius < tile->top) continue;
        sumTaps(sums, values, down + newest, weights, radius);
        uchar *to = cellAt(&output, tile->left, y - radius, tile->z);
        for (int i = 0; i < values; i += STEP) {
            Words16 rounded = (AT(Words16, sums + i) + (ushort)(1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
            putBytes(to + i, CONVERT(__builtin_elementwise_min(rounded, (Words16)255), Bytes16), values - i);
        }
    }
}
