// Each lane of the output is a weighted sum of the input's lanes, and a constant.

typedef struct {
    Floats4 shares[4], constant; // what each lane of the input adds, in the output's own scale
    // In fixed point, lane j of diagonal k is the weight of lane j + k, counted round, in lane j of the output.
    Shorts4 diagonals[4], bias;
    int bits;
} Matrix;

// ---- In floats ----

INLINE void transformRow(float *to, const float *from, int count, int inLanes) {
    const Matrix *m = job.plan;
    Floats4 r = m->shares[0], g = m->shares[1], b = m->shares[2], a = m->shares[3], constant = m->constant;
    for (int outStep = stored(job.output.lanes); count--; from += stored(inLanes), to += outStep) {
        Floats4 sum = r * from[0];
        if (inLanes > 1) sum += g * from[1];
        if (inLanes > 2) sum += b * from[2];
        if (inLanes > 3) sum += a * from[3];
        AT(Floats4, to) = sum + constant; // the next pixel replaces the lanes that are too many
    }
}

OUTLINE void transformFloats(const Tile *tile) {
    float in[FLOAT_VALUES], out[FLOAT_VALUES];
    for (int y = tile->top; y < tile->bottom; y++) {
        readFloats(in, tile, y, 0);
        if (job.input.lanes == 4) {
            transformRow(out, in, tile->width, 4);
        } else {
            transformRow(out, in, tile->width, job.input.lanes);
        }
        writeFloats(out, tile, y);
    }
}

// ---- In fixed point, for cells of 4 bytes ----

#define TURNED_PIXEL(first, k) first + k, first + (k + 1) % 4, first + (k + 2) % 4, first + (k + 3) % 4
#define TURNED(v, k) SHUFFLE(v, v, TURNED_PIXEL(0, k), TURNED_PIXEL(4, k), TURNED_PIXEL(8, k), TURNED_PIXEL(12, k))

OUTLINE void transformPixels(uchar *to, const uchar *from, ssize_t values) {
    const Matrix *m = job.plan;
    Shorts16 diagonals[4], bias = m->bias.xyzwxyzwxyzwxyzw, unit = weightOfUnit(m->bits);
    UNROLLED for (int k = 0; k < 4; k++) diagonals[k] = WEIGHT(Shorts4, m->diagonals[k]).xyzwxyzwxyzwxyzw;
    for (ssize_t i = 0; i < values; i += STEP) {
        Shorts16 v = widened(AT(const Bytes16, from + i), BYTE_BITS);
        Shorts16 sum = bias + weighted(v, diagonals[0]) + weighted(TURNED(v, 1), diagonals[1]);
        sum += weighted(TURNED(v, 2), diagonals[2]) + weighted(TURNED(v, 3), diagonals[3]);
        AT(Bytes16, to + i) = narrowed(sum, unit);
    }
}

OUTLINE void transformBytes(const Tile *tile) { mapPixels(tile, transformPixels); }

INLINE bool planDiagonals(Matrix *m) {
    for (m->bits = BYTE_BITS; m->bits; m->bits--) {
        bool fits = true;
        ROLLED for (int j = 0; j < 4 && fits; j++) {
            float shares[4];
            for (int k = 0; k < 4; k++) shares[k] = m->shares[(j + k) % 4][j];
            if (!(fits = fitsFixedPoint(shares, 4, m->constant[j], m->bits))) break;
            for (int k = 0; k < 4; k++) m->diagonals[k][j] = nearest(shares[k] * weightScale(m->bits));
            m->bias[j] = nearest(m->constant[j] * (1 << m->bits));
        }
        if (fits) return true;
    }
    return false;
}

// Number 4 i + j of the matrix is the share of lane i of the input in lane j of the output. A byte of 255 stands for 1.
void colorMatrix(rs_allocation in, rs_allocation out, Range range, rs_matrix4x4 matrix, float4 add) {
    if (!takePictures(&in, &out) || !haveNumbers(&job.input, &job.output)) return;
    if (!haveSameSize(&job.input, &job.output) || !takeRange(&range, &job.output)) return;
    float inScale = isBytes(&job.input) ? 255 : 1, outScale = isBytes(&job.output) ? 255 : 1;
    Matrix m = {0};
    ROLLED for (int j = 0; j < job.output.lanes; j++) {
        ROLLED for (int i = 0; i < job.input.lanes; i++) m.shares[i][j] = matrix.m[4 * i + j] * (outScale / inScale);
        m.constant[j] = add[j] * outScale;
    }
    bool arePixels = isBytes(&job.input) && isBytes(&job.output) && job.input.cellSize == 4 && job.output.cellSize == 4;
    if (arePixels && planDiagonals(&m)) {
        planBands(transformBytes, &m, BAND_CELLS);
    } else {
        planTiles(transformFloats, &m, FLOAT_VALUES / 4, 16);
    }
    compute(0);
}
