// Colours from a table: of 256 bytes for each channel, or a cube whose axes are red, green and blue.

#define VALUES 256 // of a byte

// ---- A table for each channel ----

typedef uint Shifted[4][VALUES]; // each byte in its own place in a pixel

OUTLINE void lookUpPixels(uchar *to, const uchar *from, ssize_t values) {
    const uint(*shifted)[VALUES] = job.plan;
    for (ssize_t i = 0; i < values; i += STEP) {
        UNROLLED for (int n = 0; n < STEP; n += 4) {
            uint pixel = AT(const Pixel, from + i + n), found = 0;
            UNROLLED for (int lane = 0; lane < 4; lane++) found |= shifted[lane][pixel >> 8 * lane & 255];
            AT(Pixel, to + i + n) = found;
        }
    }
}

OUTLINE void lookUpTile(const Tile *tile) { mapPixels(tile, lookUpPixels); }

void lut(rs_allocation in, rs_allocation out, Range range, rs_allocation table) {
    Picture bytes;
    if (!takePictures(&in, &out) || !describe(&bytes, &table) || !areRgbaPair(&job.input, &job.output)) return;
    REQUIRE(isBytes(&bytes) && bytes.lanes == 1, WRONG_ELEMENT, "a table's cells must be single bytes");
    REQUIRE(bytes.width == 4 * VALUES && bytes.height * bytes.depth == 1, WRONG_SIZE,
            "a table must be one row of 1024 bytes");
    if (!takeRange(&range, &job.output)) return;
    Shifted shifted;
    ROLLED for (int lane = 0; lane < 4; lane++) {
        ROLLED for (int i = 0; i < VALUES; i += STEP) {
            Bytes16 some = AT(const Bytes16, bytes.data + lane * VALUES + i);
            AT(Uints16, shifted[lane] + i) = CONVERT(some, Uints16) << 8 * lane;
        }
    }
    planBands(lookUpTile, shifted, BAND_CELLS);
    compute(0);
}

// ---- A cube ----

// Where the values of a channel fall along its axis: between a cell and the next, which has the share in 32768ths.
typedef struct {
    uint offsets[VALUES]; // in bytes, as is `step`
    Shorts8 shares[VALUES];
    size_t step;
} Axis;

typedef struct {
    Axis red, green, blue;
    const uchar *cells;
} Cube;

OUTLINE void divideAxis(Axis *axis, int cells, size_t step) {
    axis->step = cells > 1 ? step : 0;
    ROLLED for (uint value = 0; value < VALUES; value++) {
        ulong position = (ulong)value * (cells - 1) * 0x1010102 >> 17; // times 32768 / 255
        int cell = min((int)(position >> 15), max(cells - 2, 0));
        axis->offsets[value] = cell * step;
        axis->shares[value] = (short)min((int)(position - ((ulong)cell << 15)), MOST_SHORT);
    }
}

INLINE Shorts8 between(Shorts8 a, Shorts8 b, Shorts8 share) {
    return a + ROUNDED_PRODUCT(Shorts8, Ints8, b - a, WEIGHT(Shorts8, share));
}

// A cell and the next along the red axis.
INLINE Shorts8 redPair(const uchar *cell) { return CONVERT(AT(const Bytes8, cell), Shorts8) << BYTE_BITS; }

// The colours on either side of a pixel along the red axis, at its own green and blue.
INLINE Shorts8 redNeighbours(const Cube *cube, const uchar *cells, size_t row, size_t slice, const uchar *pixel) {
    const uchar *near = cells + cube->red.offsets[pixel[0]] + cube->green.offsets[pixel[1]];
    near += cube->blue.offsets[pixel[2]];
    Shorts8 blue = cube->blue.shares[pixel[2]];
    Shorts8 low = between(redPair(near), redPair(near + slice), blue);
    Shorts8 high = between(redPair(near + row), redPair(near + row + slice), blue);
    return between(low, high, cube->green.shares[pixel[1]]);
}

OUTLINE void lookUpInCube(uchar *to, const uchar *from, ssize_t values) {
    const Cube *cube = job.plan;
    const uchar *cells = cube->cells;
    size_t row = cube->green.step, slice = cube->blue.step;
    for (const uchar *end = from + values; from < end; from += STEP, to += STEP) {
        Shorts8 colours[2];
        UNROLLED for (int n = 0; n < 2; n++) {
            const uchar *first = from + 8 * n, *second = first + 4;
            Shorts8 a = redNeighbours(cube, cells, row, slice, first);
            Shorts8 b = redNeighbours(cube, cells, row, slice, second);
            Shorts8 share = SHUFFLE(cube->red.shares[*first], cube->red.shares[*second], 0, 1, 2, 3, 8, 9, 10, 11);
            Shorts8 less = SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11), more = SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15);
            colours[n] = between(less, more, share);
        }
        Bytes16 found = narrowed(joined(colours[0], colours[1]), weightOfUnit(BYTE_BITS));
        Bytes16 own = AT(const Bytes16, from);
        AT(Bytes16, to) = SHUFFLE(found, own, 0, 1, 2, 19, 4, 5, 6, 23, 8, 9, 10, 27, 12, 13, 14, 31);
    }
}

OUTLINE void cubeTile(const Tile *tile) { mapPixels(tile, lookUpInCube); }

// Cells are read in pairs, so a cube of one red needs each twice.
OUTLINE bool doubleCells(Picture *table, rs_allocation *holder) {
    Picture single = *table;
    table->width = 2;
    if (!relocate(table, table->height * table->depth, holder)) return false;
    ROLLED for (int row = 0; row < table->height * table->depth; row++) {
        Pixel *pair = (Pixel *)cellOf(table, 0, row, 0);
        pair[0] = pair[1] = AT(Pixel, cellOf(&single, 0, row, 0));
    }
    return true;
}

void lut3d(rs_allocation in, rs_allocation out, Range range, rs_allocation cube) {
    Picture table;
    rs_allocation doubledTable;
    if (!takePictures(&in, &out) || !describe(&table, &cube) || !areRgbaPair(&job.input, &job.output)) return;
    REQUIRE(isRgba(&table), WRONG_ELEMENT, "a cube's cells must be of 4 bytes");
    REQUIRE(rsAllocationGetDimZ(cube), WRONG_SIZE, "a cube must have three dimensions");
    if (!takeRange(&range, &job.output) || (table.width == 1 && !doubleCells(&table, &doubledTable))) return;
    Cube plan;
    plan.cells = table.data;
    divideAxis(&plan.red, table.width, table.cellSize);
    divideAxis(&plan.green, table.height, table.stride);
    divideAxis(&plan.blue, table.depth, table.stride * table.height);
    planBands(cubeTile, &plan, BAND_CELLS);
    if (overlapsOutput(&table)) return computeAside(true);
    compute(0);
}
