// Colours from `table`: 256 bytes for each channel, or a cube whose axes are red, green and blue.

OUTLINE void lookUp(const Tile *tile) {
    const uchar *bytes = cellAt(&table, 0, 0, 0);
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *from = cellAt(&input, tile->left, y, tile->z);
        uchar *to = cellAt(&output, tile->left, y, tile->z);
        for (int count = tile->width; count--; from += 4, to += 4) {
            for (int lane = 0; lane < 4; lane++) to[lane] = bytes[256 * lane + from[lane]];
        }
    }
}

// Where a channel's value falls along an axis: the two cells' offsets in bytes, and the second's share in 65536ths.
typedef struct {
    int near, far;
    ushort share;
} Place;

OUTLINE void placeValues(Place *places, int cells, int step) {
    for (int value = 0; value < 256; value++) {
        int position = value * (cells - 1), cell = position / 255;
        places[value] = (Place){cell * step, min(cell + 1, cells - 1) * step, position % 255 * 257};
    }
}

#define HIGH_PRODUCT(wide, narrow, a, b) CONVERT(CONVERT(a, wide) * CONVERT((narrow)b, wide) >> 16, narrow)
#define BETWEEN(wide, narrow, a, b, share) \
    (a - HIGH_PRODUCT(wide, narrow, a, share) + HIGH_PRODUCT(wide, narrow, b, share))

// The four cells around a place in one plane of the cube, with 8 bits of fraction.
INLINE Words16 corners(const uchar *plane, const Place *r, const Place *g) {
    const uchar *near = plane + g->near, *far = plane + g->far;
    uint4 cells = {AT(uint, near + r->near), AT(uint, near + r->far), AT(uint, far + r->near), AT(uint, far + r->far)};
    return CONVERT(AT(Bytes16, &cells), Words16) << 8;
}

OUTLINE void lookUpInCube(const Tile *tile) {
    Place reds[256], greens[256], blues[256];
    const uchar *cube = cellAt(&table, 0, 0, 0);
    int height = heightOf(&table), depth = rsAllocationGetDimZ(table);
    placeValues(reds, widthOf(&table), 4);
    placeValues(greens, height, cellAt(&table, 0, height > 1, 0) - cube);
    placeValues(blues, depth, cellAt(&table, 0, 0, depth > 1) - cube);
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *from = cellAt(&input, tile->left, y, tile->z);
        uchar *to = cellAt(&output, tile->left, y, tile->z);
        for (int count = tile->width; count--; from += 4, to += 4) {
            const Place *r = &reds[from[0]], *g = &greens[from[1]], *b = &blues[from[2]];
            Words16 near = corners(cube + b->near, r, g), far = corners(cube + b->far, r, g);
            Words16 square = BETWEEN(Uints16, Words16, near, far, b->share);
            Words8 line = BETWEEN(Uints8, Words8, square.lo, square.hi, g->share);
            Words8 point = BETWEEN(Uints8, Words8, line, SHUFFLE(line, line, 4, 5, 6, 7, 4, 5, 6, 7), r->share);
            uchar alpha = from[3];
            AT(Bytes4, to) = CONVERT(((point + (ushort)128) >> 8).lo, Bytes4);
            to[3] = alpha;
        }
    }
}
