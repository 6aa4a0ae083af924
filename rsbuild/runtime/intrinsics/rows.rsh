// Wide vectors, and the reading and writing of pieces of rows. Nothing here touches a byte beyond the given cells.

#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes), aligned(1), may_alias))
#define CONVERT __builtin_convertvector
#define SHUFFLE __builtin_shufflevector
#define AT(type, pointer) (*(type *)(pointer))

typedef VECTOR(uchar, 4) Bytes4;
typedef VECTOR(uchar, 16) Bytes16;
typedef VECTOR(ushort, 8) Words8;
typedef VECTOR(ushort, 16) Words16;
typedef VECTOR(short, 16) Shorts16;
typedef VECTOR(int, 16) Ints16;
typedef VECTOR(uint, 8) Uints8;
typedef VECTOR(uint, 16) Uints16;
typedef VECTOR(float, 4) Floats4;
typedef VECTOR(float, 16) Floats16;

#define STEP 16         // values in a wide vector
#define TILE_PIXELS 128 // the widest tile of an operation that keeps rows; NARROW in ScriptIntrinsic.java
#define TILE_VALUES (4 * TILE_PIXELS)

typedef struct {
    int left, width, top, bottom, z;
} Tile;

// Three lanes take the room of four.
INLINE int stored(int lanes) { return lanes == 3 ? 4 : lanes; }

OUTLINE uchar *cellAt(const rs_allocation *cells, int x, int y, int z) {
    return (uchar *)rsGetElementAt(*cells, x, y, z);
}

INLINE int widthOf(const rs_allocation *cells) { return rsAllocationGetDimX(*cells); }

INLINE int heightOf(const rs_allocation *cells) { return max((int)rsAllocationGetDimY(*cells), 1); }

OUTLINE void copyBytes(void *to, const void *from, int count) { __builtin_memcpy(to, from, count); }

// A vector's worth of bytes, or as many as remain.
INLINE Bytes16 getBytes(const uchar *from, int remaining) {
    if (__builtin_expect(remaining >= STEP, 1)) return AT(const Bytes16, from);
    Bytes16 some = 0;
    copyBytes(&some, from, remaining);
    return some;
}

INLINE void putBytes(uchar *to, Bytes16 bytes, int remaining) {
    if (__builtin_expect(remaining >= STEP, 1)) {
        AT(Bytes16, to) = bytes;
    } else {
        Bytes16 some = bytes;
        copyBytes(to, &some, remaining);
    }
}

#define CLAMPED_TO_BYTE(type, v) __builtin_elementwise_min(__builtin_elementwise_max(v, (type)0), (type)255)

// a * b / 65536, rounded down
INLINE Words16 highProduct(Words16 a, Words16 b) {
    return CONVERT(CONVERT(a, Uints16) * CONVERT(b, Uints16) >> 16, Words16);
}

// Some cells of a row of the input, whose edges repeat for ever. They are put together in `spare` if they cross one.
OUTLINE const uchar *inputCells(int left, int count, int y, int z, uchar *spare) {
    int size = stored(job.inLanes) * (job.inIsFloat ? sizeof(float) : 1), width = widthOf(&input);
    const uchar *row = cellAt(&input, 0, clamp(y, 0, heightOf(&input) - 1), z);
    if (left >= 0 && left + count <= width) return row + left * size;
    int before = max(-left, 0), end = min(count, width - left);
    copyBytes(spare + before * size, row + (left + before) * size, (end - before) * size);
    for (int i = before * size - 1; i >= 0; i--) spare[i] = spare[i + size];
    for (int i = end * size; i < count * size; i++) spare[i] = spare[i - size];
    return spare;
}

// Fills `to` with the values of such cells. Both it and `spare` need room for whole vectors.
OUTLINE void readFloats(float *to, int left, int count, int y, int z, uchar *spare) {
    const uchar *from = inputCells(left, count, y, z, spare);
    int values = count * stored(job.inLanes);
    if (job.inIsFloat) {
        copyBytes(to, from, values * sizeof(float));
        return;
    }
    for (int i = 0; i < values; i += STEP) AT(Floats16, to + i) = CONVERT(getBytes(from + i, values - i), Floats16);
}

// Writes one row of the tile. Bytes are rounded and clamped.
OUTLINE void writeFloats(const float *from, const Tile *tile, int y) {
    uchar *to = cellAt(&output, tile->left, y, tile->z);
    int values = tile->width * stored(job.outLanes);
    if (job.outIsFloat) {
        copyBytes(to, from, values * sizeof(float));
        return;
    }
    for (int i = 0; i < values; i += STEP) {
        Ints16 rounded = CONVERT(AT(const Floats16, from + i) + 0.5f, Ints16);
        putBytes(to + i, CONVERT(CLAMPED_TO_BYTE(Ints16, rounded), Bytes16), values - i);
    }
}
