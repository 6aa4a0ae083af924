// Wide vectors, and the arithmetic on them that several operations share.

#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes), aligned(1), may_alias))
#define CONVERT __builtin_convertvector
#define SHUFFLE __builtin_shufflevector
#define LEAST __builtin_elementwise_min
#define MOST __builtin_elementwise_max
#define SATURATED_SUM __builtin_elementwise_add_sat
#define AT(type, pointer) (*(type *)(pointer))
#define BITS_AS(type, vector) __builtin_bit_cast(type, vector)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("nounroll")

typedef VECTOR(uchar, 4) Bytes4;
typedef VECTOR(uchar, 8) Bytes8;
typedef VECTOR(uchar, 16) Bytes16;
typedef VECTOR(uchar, 32) Bytes32;
typedef VECTOR(uchar, 64) Bytes64;
typedef VECTOR(short, 4) Shorts4;
typedef VECTOR(short, 8) Shorts8;
typedef VECTOR(short, 16) Shorts16;
typedef VECTOR(ushort, 8) Words8;
typedef VECTOR(ushort, 16) Words16;
typedef VECTOR(int, 4) Ints4;
typedef VECTOR(int, 8) Ints8;
typedef VECTOR(int, 16) Ints16;
typedef VECTOR(uint, 16) Uints16;
typedef VECTOR(float, 4) Floats4;
typedef VECTOR(float, 16) Floats16;
typedef uint Pixel __attribute__((aligned(1), may_alias));

#define STEP 16 // values in a wide vector
// Inner loops work on a block of wide vectors, which shares out the cost of fetching each weight and address.
#define VECTORS 4
#define BLOCK (VECTORS * STEP)
#define FOR_EACH_VECTOR(n) UNROLLED for (int n = 0; n < VECTORS; n++)

#define CLAMPED_TO_BYTE(type, v) LEAST(MOST(v, (type)0), (type)255)

// value * weight / 32768, rounded to the nearest. It is one instruction on every processor that has vectors, given that
// the weight is not -32768, which is the one case on which they disagree.
#define ROUNDED_PRODUCT(Shorts, Ints, value, weight) \
    CONVERT((CONVERT(value, Ints) * CONVERT(weight, Ints) + (1 << 14)) >> 15, Shorts)
#define WEIGHT(Shorts, number) MOST(number, (Shorts)-32767)

INLINE Shorts16 weighted(Shorts16 value, Shorts16 weight) { return ROUNDED_PRODUCT(Shorts16, Ints16, value, weight); }

INLINE Shorts16 joined(Shorts8 a, Shorts8 b) {
    return SHUFFLE(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

// Reads it in halves. Where windows of a row overlap by a half, and that is a register, they then share its load.
INLINE Shorts16 shortsAt(const short *from) { return joined(AT(const Shorts8, from), AT(const Shorts8, from + 8)); }

INLINE Shorts16 widened(Bytes16 bytes, int fractionBits) { return CONVERT(bytes, Shorts16) << (short)fractionBits; }

// The weight that takes away some bits of fraction, from 1 to 15.
INLINE Shorts16 weightOfUnit(int fractionBits) { return WEIGHT(Shorts16, (Shorts16)(short)(1 << (15 - fractionBits))); }

INLINE Bytes16 narrowed(Shorts16 value, Shorts16 unit) {
    return CONVERT(CLAMPED_TO_BYTE(Shorts16, weighted(value, unit)), Bytes16);
}

INLINE int nearest(float number) { return number + (number < 0 ? -0.5f : 0.5f); }

OUTLINE void copyBytes(void *to, const void *from, int count) { __builtin_memcpy(to, from, count); }
