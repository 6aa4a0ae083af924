// `numbers` holds what each of the four input lanes adds to the output, and then a constant, in the output's own scale.

INLINE void transformRow(float *to, const float *from, int count, int inLanes) {
    const Floats4 *m = (const Floats4 *)numbers;
    Floats4 r = m[0], g = m[1], b = m[2], a = m[3], constant = m[4];
    for (int outStep = stored(job.outLanes); count--; from += stored(inLanes), to += outStep) {
        Floats4 sum = r * from[0];
        if (inLanes > 1) sum += g * from[1];
        if (inLanes > 2) sum += b * from[2];
        if (inLanes > 3) sum += a * from[3];
        AT(Floats4, to) = sum + constant; // the next pixel replaces the lanes that are too many
    }
}

OUTLINE void colorMatrix(const Tile *tile) {
    float in[TILE_VALUES], out[TILE_VALUES];
    for (int y = tile->top; y < tile->bottom; y++) {
        readFloats(in, tile->left, tile->width, y, tile->z, NULL);
        if (job.inLanes == 4) {
            transformRow(out, in, tile->width, 4);
        } else {
            transformRow(out, in, tile->width, job.inLanes);
        }
        writeFloats(out, tile, y);
    }
}
