// Studio-range BT.601 to opaque RGBA. The input is a frame, or else plain bytes that hold NV21 of the output's size.

#define YUV_PIXELS 4096 // across a tile

typedef struct {
    Picture u, v; // whose data is null if the input is plain bytes
} Chroma;

// ---- Arithmetic ----
//
// With y = Y - 16, u = U - 128 and v = V - 128, red is (298 y + 409 v + 128) >> 8, green has -100 u - 208 v, and blue
// has 516 u. Halving all terms changes no result, as only one is ever odd. Sums are centred on 0 to fit a short, and
// one that saturates would be clamped anyway. Blue's term is too large even so, and is added in two halves.

#define LUMA_OFFSET (64 - 16 * 149 - (128 << 7))

INLINE Shorts16 doubled(Shorts8 v) { return v.s0011223344556677; }

INLINE Bytes16 channel(Shorts16 sum) {
    Shorts16 centred = LEAST(MOST(sum >> 7, (Shorts16)-128), (Shorts16)127);
    return CONVERT(centred, Bytes16) ^ (uchar)128;
}

#define RGBA(n) n, n + 16, n + 32, n + 48
#define RGBA4(n) RGBA(n), RGBA(n + 1), RGBA(n + 2), RGBA(n + 3)

INLINE void convertPixels(uchar *to, Bytes16 luma, Shorts16 red, Shorts16 green, Shorts16 halfBlue) {
    Shorts16 y = CONVERT(luma, Shorts16) * (short)149 + (short)LUMA_OFFSET;
    Bytes32 rg, ba;
    rg.lo = channel(SATURATED_SUM(y, red));
    rg.hi = channel(SATURATED_SUM(y, green));
    ba.lo = channel(SATURATED_SUM(SATURATED_SUM(y, halfBlue), halfBlue));
    ba.hi = (uchar)255;
    AT(Bytes64, to) = SHUFFLE(rg, ba, RGBA4(0), RGBA4(4), RGBA4(8), RGBA4(12));
}

// Whole vectors of two rows, which share pairs of V and U.
OUTLINE void convertRows(uchar *upper, uchar *lower, const uchar *upperLuma, const uchar *lowerLuma, const uchar *vu,
                         ssize_t count) {
    for (ssize_t x = 0; x < count; x += STEP) {
        Words8 pairs = AT(const Words8, vu + x);
        Shorts8 v = CONVERT(pairs & (ushort)255, Shorts8) - (short)128, u = CONVERT(pairs >> 8, Shorts8) - (short)128;
        Shorts16 red = doubled(v * (short)204 + (v >> 1)), green = doubled(u * (short)-50 - v * (short)104);
        Shorts16 halfBlue = doubled(u * (short)129);
        convertPixels(upper + 4 * x, AT(const Bytes16, upperLuma + x), red, green, halfBlue);
        convertPixels(lower + 4 * x, AT(const Bytes16, lowerLuma + x), red, green, halfBlue);
    }
}

// ---- Finding the bytes ----

// Some of the plain bytes. The allocation's rows need not be the frame's, and may be padded.
OUTLINE const uchar *plainBytes(size_t offset, int count, uchar *spare) {
    const Picture *in = &job.input;
    size_t size = rowBytes(in), y = offset / size, x = offset % size;
    if (x + count <= size || in->stride == size) return cellOf(in, 0, y, 0) + x;
    for (int done = 0, part; done < count; done += part, y++, x = 0) {
        part = min(count - done, (int)(size - x));
        copyBytes(spare + done, cellOf(in, 0, y, 0) + x, part);
    }
    return spare;
}

INLINE const uchar *lumaAt(int x, int y, int count, uchar *spare) {
    if (((const Chroma *)job.plan)->u.data) return cellOf(&job.input, x, y, 0);
    return plainBytes((size_t)y * job.output.width + x, count, spare);
}

INLINE int evened(int number) { return number + number % 2; }

// The pairs of V and U for an even number of pixels, from an even x.
OUTLINE const uchar *chromaAt(int x, int y, int count, uchar *spare) {
    const Chroma *chroma = job.plan;
    size_t width = job.output.width, step = chroma->u.cellSize;
    if (!chroma->u.data) return plainBytes(width * job.output.height + y / 2 * (size_t)evened(width) + x, count, spare);
    const uchar *u = cellOf(&chroma->u, x / 2, y / 2, 0), *v = cellOf(&chroma->v, x / 2, y / 2, 0);
    if (step == 2 && u == v + 1) return v;
    int n = 0, pairs = count / 2;
    for (; step <= 2 && n + STEP < pairs; n += STEP) { // with a step of 2, this reads one byte past its last
        Bytes32 both;
        both.even = step == 1 ? AT(const Bytes16, v + n) : AT(const Bytes32, v + 2 * n).even;
        both.odd = step == 1 ? AT(const Bytes16, u + n) : AT(const Bytes32, u + 2 * n).even;
        AT(Bytes32, spare + 2 * n) = both;
    }
    ROLLED for (; n < pairs; n++) spare[2 * n] = v[n * step], spare[2 * n + 1] = u[n * step];
    return spare;
}

// Up to a vector of pixels of two rows, less the first `skipped` of them.
OUTLINE void convertFew(uchar *const *to, const uchar *const *luma, const uchar *vu, int x, int skipped, int count) {
    uchar lumas[2][STEP], pairs[STEP], pixels[2][4 * STEP];
    copyBytes(pairs, vu + x, evened(count));
    for (int n = 0; n < 2; n++) copyBytes(lumas[n], luma[n] + x, count);
    convertRows(pixels[0], pixels[1], lumas[0], lumas[1], pairs, STEP);
    for (int n = 0; n < 2; n++) copyBytes(to[n] + 4 * (x + skipped), pixels[n] + 4 * skipped, 4 * (count - skipped));
}

OUTLINE void convertTile(const Tile *tile) {
    uchar spares[3][YUV_PIXELS + 2];
    int odd = tile->left % 2, left = tile->left - odd, count = tile->width + odd;
    int start = min(2 * odd, count), end = count - (count - start) % STEP; // of the whole vectors
    for (int y = tile->top, last; y < tile->bottom; y = last + 1) {
        last = min(y | 1, tile->bottom - 1); // a row without its partner is done twice
        uchar *to[2] = {cellOf(&job.output, left, y, 0), cellOf(&job.output, left, last, 0)};
        const uchar *luma[2] = {lumaAt(left, y, count, spares[0]), lumaAt(left, last, count, spares[1])};
        const uchar *vu = chromaAt(left, y, evened(count), spares[2]);
        if (odd) convertFew(to, luma, vu, 0, 1, start);
        convertRows(to[0] + 4 * start, to[1] + 4 * start, luma[0] + start, luma[1] + start, vu + start, end - start);
        if (end < count) convertFew(to, luma, vu, end, 0, count - end);
    }
}

INLINE void describePlane(Picture *plane, const rs_allocation *frame, int number) {
    *plane = (Picture){.width = evened(job.input.width) / 2, .height = evened(job.input.height) / 2, .depth = 1};
    plane->data = rsbuild_locate(frame, number, &plane->stride, &plane->cellSize);
}

void yuvToRgb(rs_allocation in, rs_allocation out, Range range) {
    if (!takePictures(&in, &out)) return;
    const Picture *frame = &job.input, *picture = &job.output;
    REQUIRE(isRgba(picture), WRONG_ELEMENT, "the output's cells must be of 4 bytes");
    REQUIRE(picture->depth == 1, WRONG_SIZE, "the output must not have a third dimension");
    Chroma chroma;
    describePlane(&chroma.u, &in, 1);
    describePlane(&chroma.v, &in, 2);
    bool overlaps = overlapsOutput(frame);
    if (chroma.u.data) {
        REQUIRE(frame->cellSize == 1, WRONG_ELEMENT, "a frame's luma must be single bytes");
        REQUIRE(frame->width >= picture->width && frame->height >= picture->height, WRONG_SIZE,
                "the frame is smaller than the output");
        overlaps |= overlapsOutput(&chroma.u) || overlapsOutput(&chroma.v);
    } else {
        ulong pairBytes = (ulong)evened(picture->width) * evened(picture->height) / 2;
        REQUIRE((ulong)rowBytes(frame) * frame->height >= (ulong)picture->width * picture->height + pairBytes,
                WRONG_SIZE, "the input has too few bytes for an NV21 frame of the output's size");
    }
    if (!takeRange(&range, picture)) return;
    planTiles(convertTile, &chroma, YUV_PIXELS, 64);
    job.tileHeight = evened(job.tileHeight);
    computeAside(overlaps);
}
