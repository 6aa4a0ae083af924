/* As much of RenderScript as the random kernels use, and the meaning of each operation that `sloppy_operations` names.
 * It is written to be plainly right: everything on vectors is done lane by lane. */

#define BUILTIN static __attribute__((overloadable))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint, uint32_t;
typedef long int64_t;
typedef unsigned long ulong, uint64_t;
typedef signed char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef _Float16 half;
typedef _Bool bool;
enum { false, true };

#define INTEGERS(F) F(char) F(uchar) F(short) F(ushort) F(int) F(uint) F(long) F(ulong)
#define NUMBERS(F) INTEGERS(F) F(half) F(float) F(double)
#define SIZES(F, T) F(T, 2) F(T, 3) F(T, 4)
#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define VECTORS(T) SIZES(VECTOR, T)
NUMBERS(VECTORS)

/* The body of a function that returns N lanes of T, of which lane `i` is `value`. */
#define LANES(T, N, value) { T##N result = 0; for (int i = 0; i < N; i++) result[i] = value; return result; }

/* Sloppy operations */

enum { ZERO_DIVISOR, LEAST_BY_MINUS_ONE, LARGE_SHIFT, NAN_CONVERSION, OUT_OF_RANGE, KINDS_OF_SLOPPINESS };
bool met[KINDS_OF_SLOPPINESS];

#define IS_SIGNED(T) ((T)-1 < 0)
#define BITS(T) (8 * (int)sizeof(T))
#define GREATEST(T) ((T)(~0UL >> (64 - BITS(T) + IS_SIGNED(T))))
#define LEAST(T) ((T)~GREATEST(T))

/* A shift's count is taken modulo `bits`, which is the width of T for a lane, and at least 32 for a lone number. */
#define SLOPPY(T, bits)                                                                                               \
    static T T##_div(T a, T b) {                                                                                      \
        if (b == 0) return met[ZERO_DIVISOR] = true, 0;                                                               \
        if (IS_SIGNED(T) && a == LEAST(T) && b == -1) return met[LEAST_BY_MINUS_ONE] = true, a;                       \
        return a / b;                                                                                                 \
    }                                                                                                                 \
    static T T##_rem(T a, T b) { return a - T##_div(a, b) * b; }                                                      \
    static int T##_count(T count) { return met[LARGE_SHIFT] |= (ulong)count >= bits, count & (bits - 1); }            \
    static T T##_shl(T a, T count) { return (ulong)a << T##_count(count); }                                           \
    static T T##_shr(T a, T count) { return a >> T##_count(count); }
typedef uchar lane_of_uchar;
SLOPPY(char, 32) SLOPPY(uchar, 32) SLOPPY(short, 32) SLOPPY(ushort, 32) SLOPPY(lane_of_uchar, 8)
SLOPPY(int, 32) SLOPPY(uint, 32) SLOPPY(int64_t, 64) SLOPPY(uint64_t, 64)
#define SLOPPY_VECTORS(name)                                                                                          \
    static int2 int2_##name(int2 a, int2 b) LANES(int, 2, int_##name(a[i], b[i]))                                     \
    static uchar4 uchar4_##name(uchar4 a, uchar4 b) LANES(uchar, 4, lane_of_uchar_##name(a[i], b[i]))
SLOPPY_VECTORS(div) SLOPPY_VECTORS(rem) SLOPPY_VECTORS(shl) SLOPPY_VECTORS(shr)

#define unbounded(array) (array)

/* Conversions */

#define TRUNCATE(T)                                                                                                   \
    static T truncate_to_##T(double real) {                                                                           \
        if (real != real) return met[NAN_CONVERSION] = true, 0;                                                       \
        if (real <= LEAST(T) - 1.0) return met[OUT_OF_RANGE] = true, LEAST(T);                                        \
        if (real >= GREATEST(T) + 1.0) return met[OUT_OF_RANGE] = true, GREATEST(T);                                  \
        return real;                                                                                                  \
    }
TRUNCATE(int) TRUNCATE(uint) TRUNCATE(long) TRUNCATE(ulong)

#define TO(T, Wide, From) BUILTIN T to_##T(From a) { return (From)0.5 ? truncate_to_##Wide(a) : (Wide)a; }
#define TO_INTEGER(T, Wide)                                                                                           \
    TO(T, Wide, int) TO(T, Wide, uint) TO(T, Wide, long) TO(T, Wide, ulong)                                           \
    TO(T, Wide, half) TO(T, Wide, float) TO(T, Wide, double)
TO_INTEGER(char, int) TO_INTEGER(uchar, int) TO_INTEGER(short, int) TO_INTEGER(ushort, int)
TO_INTEGER(int, int) TO_INTEGER(uint, uint) TO_INTEGER(long, long) TO_INTEGER(ulong, ulong)
#define to_int64_t to_long
#define to_uint64_t to_ulong
#define to_half(a) ((half)(a))
#define to_float(a) ((float)(a))
#define to_double(a) ((double)(a))

#define CONVERT(T, N, From) BUILTIN T##N convert_##T##N(From##N a) LANES(T, N, to_##T(a[i]))
#define CONVERT_TO(T, N)                                                                                              \
    CONVERT(T, N, char) CONVERT(T, N, uchar) CONVERT(T, N, short) CONVERT(T, N, ushort)                               \
    CONVERT(T, N, int) CONVERT(T, N, uint) CONVERT(T, N, float)
#define CONVERSIONS(T) SIZES(CONVERT_TO, T)
CONVERSIONS(char) CONVERSIONS(uchar) CONVERSIONS(short) CONVERSIONS(ushort)
CONVERSIONS(int) CONVERSIONS(uint) CONVERSIONS(float)

/* Arithmetic */

#define VECTOR_LIMITS(T, N)                                                                                           \
    BUILTIN T##N min(T##N a, T##N b) LANES(T, N, min(a[i], b[i]))                                                     \
    BUILTIN T##N max(T##N a, T##N b) LANES(T, N, max(a[i], b[i]))                                                     \
    BUILTIN T##N clamp(T##N a, T##N low, T##N high) LANES(T, N, clamp(a[i], low[i], high[i]))                         \
    BUILTIN T##N clamp(T##N a, T low, T high) LANES(T, N, clamp(a[i], low, high))
#define LIMITS(T)                                                                                                     \
    BUILTIN T min(T a, T b) { return b < a || a != a ? b : a; }                                                       \
    BUILTIN T max(T a, T b) { return b > a || a != a ? b : a; }                                                       \
    BUILTIN T clamp(T a, T low, T high) { return a > low ? min(a, high) : low; } /* so NaN gives `low` */             \
    SIZES(VECTOR_LIMITS, T)
INTEGERS(LIMITS) LIMITS(float)
#define fmin min
#define fmax max

#define VECTOR_ABS(T, N) BUILTIN u##T##N abs(T##N a) LANES(u##T, N, abs(a[i]))
#define ABS(T) BUILTIN u##T abs(T a) { return a < 0 ? -a : a; } SIZES(VECTOR_ABS, T)
ABS(char) ABS(short) ABS(int)

/* The C library computes in doubles, which are then rounded. */
#define VECTOR_UNARY(name, N) BUILTIN float##N name(float##N a) LANES(float, N, name(a[i]))
#define UNARY(name, value) BUILTIN float name(float a) { return value; } SIZES(VECTOR_UNARY, name)
#define VECTOR_BINARY(name, N) BUILTIN float##N name(float##N a, float##N b) LANES(float, N, name(a[i], b[i]))
#define BINARY(name, value) BUILTIN float name(float a, float b) { return value; } SIZES(VECTOR_BINARY, name)
#define LIBM_UNARY(name) double c_##name(double) __asm__(#name); UNARY(name, c_##name(a))
#define LIBM_BINARY(name) double c_##name(double, double) __asm__(#name); BINARY(name, c_##name(a, b))
LIBM_UNARY(fabs) LIBM_UNARY(floor) LIBM_UNARY(ceil) LIBM_UNARY(round) LIBM_UNARY(rint) LIBM_UNARY(trunc)
LIBM_UNARY(sqrt) LIBM_UNARY(exp) LIBM_UNARY(exp2) LIBM_UNARY(log) LIBM_UNARY(log2)
LIBM_UNARY(atan) UNARY(rsqrt, 1 / sqrt(a))
LIBM_UNARY(sin) LIBM_UNARY(cos) LIBM_UNARY(sinh)
LIBM_BINARY(pow) LIBM_BINARY(atan2) LIBM_BINARY(fmod) LIBM_BINARY(copysign)

#define DOT(T, N)                                                                                                     \
    BUILTIN T dot(T##N a, T##N b) { T sum = -0.0f; for (int i = 0; i < N; i++) sum += a[i] * b[i]; return sum; }
SIZES(DOT, float)

/* Allocations */

typedef struct {
    char *data;
    ulong stride, cell_size, width, height;
} rs_allocation;

/* A pattern may run on into the next row, but one that leaves the allocation is at fault. */
static void *rsGetElementAt(rs_allocation from, uint x, uint y) {
    ulong offset = y * from.stride + x * from.cell_size;
    if (offset >= (from.height - 1) * from.stride + from.width * from.cell_size) __builtin_trap();
    return from.data + offset;
}
static void rsSetElementAt(rs_allocation to, const void *cell, uint x, uint y) {
    __builtin_memmove(rsGetElementAt(to, x, y), cell, to.cell_size);
}
#define ACCESSORS(T, N)                                                                                               \
    static T##N rsGetElementAt_##T##N(rs_allocation from, uint x, uint y) {                                           \
        return *(T##N *)rsGetElementAt(from, x, y);                                                                   \
    }                                                                                                                 \
    static void rsSetElementAt_##T##N(rs_allocation to, T##N cell, uint x, uint y) { rsSetElementAt(to, &cell, x, y); }
#define ALL_ACCESSORS(T) ACCESSORS(T, ) SIZES(ACCESSORS, T)
NUMBERS(ALL_ACCESSORS)
static uint rsAllocationGetDimX(rs_allocation of) { return of.width; }
static uint rsAllocationGetDimY(rs_allocation of) { return of.height; }
static void rsSetObject(rs_allocation *to, rs_allocation from) { *to = from; }
static void rsClearObject(rs_allocation *handle) { handle->data = 0; }
static bool rsIsObject(rs_allocation handle) { return handle.data; }

/* Where the chroma of the one YUV allocation lies, in bytes. */
struct { uint u, v, pitch, step; } chroma;
#define CHROMA(from, plane, x, y) ((uchar *)from.data)[chroma.plane + y / 2 * chroma.pitch + x / 2 * chroma.step]
static uchar rsGetElementAtYuv_uchar_U(rs_allocation from, uint x, uint y) { return CHROMA(from, u, x, y); }
static uchar rsGetElementAtYuv_uchar_V(rs_allocation from, uint x, uint y) { return CHROMA(from, v, x, y); }
#define rsGetElementAtYuv_uchar_Y rsGetElementAt_uchar

/* The rest */

#define ATOMIC(name, value)                                                                                           \
    static int rsAtomic##name(volatile int *at, int operand) { int old = *at; *at = value; return old; }
ATOMIC(Add, old + operand) ATOMIC(Sub, old - operand) ATOMIC(Min, min(old, operand)) ATOMIC(Max, max(old, operand))
ATOMIC(And, old & operand) ATOMIC(Or, old | operand) ATOMIC(Xor, old ^ operand)
#define rsAtomicInc(at) rsAtomicAdd(at, 1)
#define rsAtomicDec(at) rsAtomicSub(at, 1)

/* A pattern must give the same answer whatever is drawn. */
static float rsRand(float limit) { return limit / 2; }

/* Whether the processor has met a subnormal number since the last call. */
bool met_subnormal(void) {
#ifdef __x86_64__
    enum { SUBNORMAL_OPERAND_OR_UNDERFLOW = 0x12 };
    uint status = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(status & ~SUBNORMAL_OPERAND_OR_UNDERFLOW);
    return status & SUBNORMAL_OPERAND_OR_UNDERFLOW;
#else
    enum { UNDERFLOW = 8 };
    ulong status = __builtin_arm_rsr64("fpsr");
    __builtin_arm_wsr64("fpsr", status & ~UNDERFLOW);
    return status & UNDERFLOW;
#endif
}
