// A square of 3 or 5 coefficients a side, which `numbers` holds row by row. Each row of the input is converted once.

#define MOST_SIDE 5
#define CONVOLVED_ROW (TILE_VALUES + 2 * STEP)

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

OUTLINE void convolveFloats(const Tile *tile) {
    float ring[MOST_SIDE][CONVOLVED_ROW], spare[CONVOLVED_ROW], sums[TILE_VALUES];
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

// Bytes are summed in 16 bits, which is faster, where the coefficients allow. A byte times 128, times a weight,
// over 65536 is the product with `bits` bits of fraction.
typedef struct {
    int bits, bias, count;
    int places[MOST_SIDE * MOST_SIDE]; // of the coefficients that are not 0
    Words8 weights[MOST_SIDE * MOST_SIDE];
} FixedPoint;

// Whether no sum can overflow, or stray so far that a whole number would round to another.
OUTLINE bool fitsFixedPoint(FixedPoint *plan, int bits) {
    float unit = 1 << bits, scale = 512 * unit, error = 0, above = 0, below = 0;
    int truncated = 0;
    plan->bits = bits;
    plan->count = 0;
    for (int i = 0; i < job.mode * job.mode; i++) {
        float exact = numbers[i] * scale;
        if (!(fabs(exact) < 32767)) return false;
        int weight = exact + (exact < 0 ? -0.5f : 0.5f);
        error += 255 * fabs(weight - exact) / scale;
        truncated += weight % 512 != 0;
        above += max(weight, 0);
        below -= min(weight, 0);
        plan->places[plan->count] = i;
        plan->weights[plan->count] = (ushort)weight;
        plan->count += weight != 0;
    }
    plan->bias = (truncated + (1 << bits)) / 2;
    return error + (truncated + 1) / (2 * unit) < 0.45f && max(above, below) < 65400;
}

INLINE Words16 signedHighProduct(Shorts16 a, Words16 b) {
    return CONVERT(CONVERT(a, Ints16) * CONVERT(CONVERT(b, Shorts16), Ints16) >> 16, Words16);
}

OUTLINE void sumFixedPoint(uchar *to, int values, const short *const *taps, const FixedPoint *plan) {
    long count = plan->count;
    short bits = plan->bits & 7;
    ushort bias = plan->bias;
    for (long i = 0; i < values; i += 2 * STEP) {
        Words16 sums[2] = {bias, bias};
        for (long t = 0; t < count; t++) {
            Words8 w = plan->weights[t];
            Words16 weight = SHUFFLE(w, w, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
            for (int n = 0; n < 2; n++) sums[n] += signedHighProduct(((const Shorts16 *)(taps[t] + i))[n], weight);
        }
        for (int n = 0; n < 2; n++) {
            Shorts16 whole = CONVERT(sums[n], Shorts16) >> bits;
            ((Bytes16 *)(to + i))[n] = CONVERT(CLAMPED_TO_BYTE(Shorts16, whole), Bytes16);
        }
    }
}

OUTLINE void convolveBytes(const Tile *tile, const FixedPoint *plan) {
    short ring[MOST_SIDE][CONVOLVED_ROW];
    const short *taps[MOST_SIDE][MOST_SIDE * MOST_SIDE]; // for each place of the top row in the ring
    uchar spare[CONVOLVED_ROW];
    int side = job.mode, radius = side / 2, lanes = stored(job.inLanes);
    int values = tile->width * lanes, padded = values + 2 * radius * lanes;
    for (int top = 0; top < side; top++) {
        for (int t = 0; t < plan->count; t++) {
            taps[top][t] = ring[(top + plan->places[t] / side) % side] + plan->places[t] % side * lanes;
        }
    }
    for (int y = tile->top - radius, newest = 0; y < tile->bottom + radius; y++) {
        const uchar *from = inputCells(tile->left - radius, tile->width + 2 * radius, y, tile->z, spare);
        for (int i = 0; i < padded; i += STEP) {
            AT(Shorts16, ring[newest] + i) = CONVERT(getBytes(from + i, padded - i), Shorts16) << 7;
        }
        newest = newest + 1 == side ? 0 : newest + 1;
        if (y - radius < tile->top) continue;
        uchar *to = cellAt(&output, tile->left, y - radius, tile->z);
        bool isWhole = values % (2 * STEP) == 0;
        sumFixedPoint(isWhole ? to : spare, values, taps[newest], plan);
        if (!isWhole) copyBytes(to, spare, values);
    }
}

OUTLINE void convolve(const Tile *tile) {
    FixedPoint plan;
    for (int bits = 7; bits > 0 && !job.inIsFloat; bits--) {
        if (fitsFixedPoint(&plan, bits)) return convolveBytes(tile, &plan);
    }
    convolveFloats(tile);
}
