// Resizing in floats: along the rows of the input that are needed, each once, and then between four of those.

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
