// Catmull-Rom interpolation: along the rows of the input that are needed, each once, and then between four of those.

// The four cells of the input around the centre of a cell of the output, along one axis.
typedef struct {
    Floats4 weights;
    int cells[4];
} Taps;

OUTLINE void findTaps(Taps *taps, int place, int inSize, int outSize) {
    float position = (place + 0.5f) * ((float)inSize / outSize) - 0.5f;
    int cell = (int)(position + 1) - 1;
    float t = position - cell;
    Floats4 cubic = {-0.5f, 1.5f, -1.5f, 0.5f}, square = {1, -2.5f, 2, -0.5f}, linear = {-0.5f, 0, 0.5f, 0};
    taps->weights = ((cubic * t + square) * t + linear) * t + (Floats4){0, 1, 0, 0};
    for (int i = 0; i < 4; i++) taps->cells[i] = clamp(cell - 1 + i, 0, inSize - 1);
}

INLINE Floats4 pixelAt(const uchar *row, int x, int lanes, bool isFloat) {
    if (lanes == 4 && isFloat) return AT(const Floats4, row + 16L * x);
    if (lanes == 4) return CONVERT(AT(const Bytes4, row + 4L * x), Floats4);
    int first = lanes * x, last = first + lanes - 1;
    const float *floats = (const float *)row;
    return isFloat ? (Floats4){floats[first], floats[last], 0, 0} : (Floats4){row[first], row[last], 0, 0};
}

INLINE void resizeRowAs(float *to, const uchar *row, const Taps *taps, int count, int lanes, bool isFloat) {
    for (; count--; taps++, to += lanes) {
        Floats4 sum = pixelAt(row, taps->cells[0], lanes, isFloat) * taps->weights[0];
        for (int i = 1; i < 4; i++) sum += pixelAt(row, taps->cells[i], lanes, isFloat) * taps->weights[i];
        AT(Floats4, to) = sum; // the next pixel replaces the lanes that are too many
    }
}

OUTLINE void resizeRow(float *to, const uchar *row, const Taps *taps, int count) {
    int lanes = stored(job.inLanes);
    if (lanes == 4 && !job.inIsFloat) {
        resizeRowAs(to, row, taps, count, 4, false);
    } else {
        resizeRowAs(to, row, taps, count, lanes, job.inIsFloat);
    }
}

OUTLINE void resize(const Tile *tile) {
    Taps across[TILE_PIXELS], down;
    float ring[4][TILE_VALUES], sums[TILE_VALUES];
    int held[4] = {-1, -1, -1, -1}, values = tile->width * stored(job.inLanes);
    for (int x = 0; x < tile->width; x++) findTaps(&across[x], tile->left + x, widthOf(&input), widthOf(&output));
    for (int y = tile->top; y < tile->bottom; y++) {
        const float *rows[4];
        findTaps(&down, y, heightOf(&input), heightOf(&output));
        for (int i = 0; i < 4; i++) {
            int row = down.cells[i], slot = row & 3;
            if (held[slot] != row) resizeRow(ring[slot], cellAt(&input, 0, row, tile->z), across, tile->width);
            held[slot] = row;
            rows[i] = ring[slot];
        }
        Floats4 weights = down.weights;
        for (int i = 0; i < values; i += STEP) {
            Floats16 sum = AT(const Floats16, rows[0] + i) * weights[0];
            for (int n = 1; n < 4; n++) sum += AT(const Floats16, rows[n] + i) * weights[n];
            AT(Floats16, sums + i) = sum;
        }
        writeFloats(sums, tile, y);
    }
}
