// Allocations as plain memory, and the checks on them.

// These two come from rsbuild's own runtime. The first fails the call, and the second is in script_objects.c.
extern void rsbuild_refuse(int status, const char *problem);
extern uchar *rsbuild_locate(const rs_allocation *cells, int plane, size_t *stride, size_t *step);

enum { NO_ALLOCATION = 1, WRONG_ELEMENT = 2, WRONG_SIZE = 3, WRONG_RANGE = 7, WRONG_VALUE = 8 }; // of rsbuild_status

// Leaves an invokable, or a check that it has called.
#define REQUIRE(condition, status, problem) \
    if (!(condition)) return rsbuild_refuse(status, problem)
#define CHECK(condition, status, problem) \
    if (!(condition)) return rsbuild_refuse(status, problem), false

typedef struct {
    uchar *data;
    size_t stride, cellSize;
    int width, height, depth; // each at least 1
    int lanes;
    rs_data_type type;
} Picture;

// An end of 0 is the picture's own.
typedef struct Range {
    uint32_t xBegin, xEnd, yBegin, yEnd, zBegin, zEnd;
} Range;

// Three lanes take the room of four.
INLINE int stored(int lanes) { return lanes == 3 ? 4 : lanes; }

INLINE bool isBytes(const Picture *p) { return p->type == RS_TYPE_UNSIGNED_8; }

INLINE bool isFloats(const Picture *p) { return p->type == RS_TYPE_FLOAT_32; }

INLINE bool isRgba(const Picture *p) { return isBytes(p) && p->lanes == 4; }

INLINE uchar *cellOf(const Picture *p, int x, int y, int z) {
    return p->data + ((size_t)z * p->height + y) * p->stride + x * p->cellSize;
}

OUTLINE bool describe(Picture *p, const rs_allocation *cells) {
    CHECK(rsIsObject(*cells), NO_ALLOCATION, "an intrinsic got no allocation");
    rs_element element = rsAllocationGetElement(*cells);
    p->data = rsbuild_locate(cells, 0, &p->stride, &p->cellSize);
    p->width = rsAllocationGetDimX(*cells);
    p->height = max(rsAllocationGetDimY(*cells), 1u);
    p->depth = max(rsAllocationGetDimZ(*cells), 1u);
    p->type = rsElementGetDataType(element);
    p->lanes = rsElementGetVectorSize(element);
    if (p->type == RS_TYPE_NONE && !rsElementGetSubElementCount(element) && p->cellSize <= 4 && p->cellSize != 3) {
        p->type = RS_TYPE_UNSIGNED_8; // C may leave the element out
        p->lanes = p->cellSize;
    }
    return true;
}

OUTLINE bool haveNumbers(const Picture *in, const Picture *out) {
    CHECK((isBytes(in) || isFloats(in)) && (isBytes(out) || isFloats(out)), WRONG_ELEMENT,
          "the cells must be bytes or floats, with 1 to 4 lanes");
    return true;
}

OUTLINE bool haveSameSize(const Picture *in, const Picture *out) {
    CHECK(in->width == out->width && in->height == out->height && in->depth == out->depth, WRONG_SIZE,
          "the input and the output must have the same size");
    return true;
}

// What an operation needs that mixes a cell with its neighbours.
OUTLINE bool areFlatAndAlike(const Picture *in, const Picture *out) {
    CHECK(in->type == out->type && in->lanes == out->lanes, WRONG_ELEMENT,
          "the input and the output must have the same kind of cells");
    CHECK(in->depth == 1 && out->depth == 1, WRONG_SIZE, "the pictures must not have a third dimension");
    return haveNumbers(in, out);
}

OUTLINE bool areRgbaPair(const Picture *in, const Picture *out) {
    CHECK(isRgba(in) && isRgba(out), WRONG_ELEMENT, "the cells must be of 4 bytes");
    return haveSameSize(in, out);
}

// Fills in the ends that are 0.
OUTLINE bool fitRange(Range *range, const Picture *p) {
    range->xEnd = range->xEnd ?: p->width;
    range->yEnd = range->yEnd ?: p->height;
    range->zEnd = range->zEnd ?: p->depth;
    bool hasCells = range->xBegin < range->xEnd && range->yBegin < range->yEnd && range->zBegin < range->zEnd;
    CHECK(hasCells && range->xEnd <= p->width && range->yEnd <= p->height && range->zEnd <= p->depth, WRONG_RANGE,
          "a range is empty or reaches outside the picture");
    return true;
}
