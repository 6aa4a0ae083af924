// Porter and Duff's operators on premultiplied colours, and four others. The output is the destination too.

enum { // as in __init__.py
    CLEAR, SRC, DST, SRC_OVER, DST_OVER, SRC_IN, DST_IN, SRC_OUT, DST_OUT, SRC_ATOP, DST_ATOP,
    XOR, MULTIPLY, ADD, SUBTRACT
};

// a * b / 255, rounded to the nearest
INLINE Bytes16 scaled(Bytes16 a, Bytes16 b) {
    Words16 product = CONVERT(a, Words16) * CONVERT(b, Words16) + (ushort)128;
    return CONVERT(CONVERT(product, Uints16) * 257 >> 16, Bytes16);
}

INLINE Bytes16 alphas(Bytes16 v) { return SHUFFLE(v, v, 3, 3, 3, 3, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15, 15, 15); }

INLINE Bytes16 plus(Bytes16 a, Bytes16 b) { return SATURATED_SUM(a, b); }

INLINE Bytes16 blended(int mode, Bytes16 s, Bytes16 d) {
    switch (mode) {
    case CLEAR: return 0;
    case SRC: return s;
    case SRC_OVER: return plus(s, scaled(d, ~alphas(s)));
    case DST_OVER: return plus(d, scaled(s, ~alphas(d)));
    case SRC_IN: return scaled(s, alphas(d));
    case DST_IN: return scaled(d, alphas(s));
    case SRC_OUT: return scaled(s, ~alphas(d));
    case DST_OUT: return scaled(d, ~alphas(s));
    case SRC_ATOP: return plus(scaled(s, alphas(d)), scaled(d, ~alphas(s)));
    case DST_ATOP: return plus(scaled(d, alphas(s)), scaled(s, ~alphas(d)));
    case XOR: return s ^ d;
    case MULTIPLY: return scaled(s, d);
    case ADD: return plus(s, d);
    case SUBTRACT: return __builtin_elementwise_sub_sat(d, s);
    default: return d;
    }
}

INLINE void blendAs(int mode, uchar *to, const uchar *from, ssize_t values) {
    ROLLED for (ssize_t i = 0; i < values; i += 2 * STEP) {
        const Bytes16 *source = (const Bytes16 *)(from + i);
        Bytes16 *destination = (Bytes16 *)(to + i);
        UNROLLED for (int n = 0; n < 2; n++) destination[n] = blended(mode, source[n], destination[n]);
    }
}

#define LOOP_FOR(mode) case mode: return blendAs(mode, to, from, values);

OUTLINE void blendPixels(uchar *to, const uchar *from, ssize_t values) {
    switch (AT(int, job.plan)) {
        LOOP_FOR(CLEAR) LOOP_FOR(SRC) LOOP_FOR(SRC_OVER) LOOP_FOR(DST_OVER) LOOP_FOR(SRC_IN) LOOP_FOR(DST_IN)
        LOOP_FOR(SRC_OUT) LOOP_FOR(DST_OUT) LOOP_FOR(SRC_ATOP) LOOP_FOR(DST_ATOP) LOOP_FOR(XOR) LOOP_FOR(MULTIPLY)
        LOOP_FOR(ADD) LOOP_FOR(SUBTRACT)
    }
}

OUTLINE void blendTile(const Tile *tile) { mapPixels(tile, blendPixels); }

void blend(rs_allocation in, rs_allocation out, Range range, int mode) {
    if (!takePictures(&in, &out) || !areRgbaPair(&job.input, &job.output) || !takeRange(&range, &job.output)) return;
    REQUIRE(mode >= CLEAR && mode <= SUBTRACT, WRONG_VALUE, "there is no such way to blend");
    planBands(blendTile, &mode, BAND_CELLS);
    compute(0);
}
