/* What LLVM calls where a 32-bit processor has no instruction: division and 64-bit conversions, and ARM's own names
 * for the memory functions, which old versions of Android do not export.
 *
 * All are weak, so that a libcompiler_rt.a from runtime= replaces them. Dividing by zero gives zero, as on arm64. */

#include <stddef.h>
#include <stdint.h>

#define HELPER __attribute__((weak))

/* Gives every library's last segment some bytes in the file. One that holds only zeros may start past the end of a
 * stripped file, and Android's loader refuses that. */
__attribute__((used, retain)) static char data_anchor = 1;

#if UINTPTR_MAX == UINT32_MAX

typedef struct {
    uint64_t quotient, remainder;
} division;

static inline uint32_t divide_u32(uint32_t n, uint32_t d) {
    if (d == 0) return 0;
#ifdef __arm__
    /* A quotient that is no integer is at least 2^-32 of itself away from one, so rounding to 53 bits is harmless. */
    return (uint32_t)((double)n / (double)d);
#else
    return n / d;
#endif
}

static division divide_u64(uint64_t n, uint64_t d) {
    if (d == 0 || d > n) return (division){0, n};
    if (n <= UINT32_MAX) {
        uint32_t quotient = divide_u32((uint32_t)n, (uint32_t)d);
        return (division){quotient, (uint32_t)n - quotient * (uint32_t)d};
    }
    int steps = __builtin_clzll(d) - __builtin_clzll(n);
    uint64_t quotient = 0;
    for (d <<= steps; steps >= 0; steps--, d >>= 1) {
        uint64_t fits = n >= d;
        n -= d & -fits;
        quotient = quotient << 1 | fits;
    }
    return (division){quotient, n};
}

static inline uint64_t negate_if(int negative, uint64_t x) { return negative ? -x : x; }

static division divide_i64(int64_t n, int64_t d) {
    division result = divide_u64(negate_if(n < 0, n), negate_if(d < 0, d));
    return (division){negate_if((n < 0) != (d < 0), result.quotient), negate_if(n < 0, result.remainder)};
}

HELPER uint64_t __udivdi3(uint64_t n, uint64_t d) { return divide_u64(n, d).quotient; }
HELPER uint64_t __umoddi3(uint64_t n, uint64_t d) { return divide_u64(n, d).remainder; }
HELPER int64_t __divdi3(int64_t n, int64_t d) { return divide_i64(n, d).quotient; }
HELPER int64_t __moddi3(int64_t n, int64_t d) { return divide_i64(n, d).remainder; }

#endif

/* llvm.powi */
#define DEFINE_POWI(name, type)                                            \
    HELPER type name(type base, int exponent) {                            \
        type power = 1;                                                    \
        unsigned bits = exponent < 0 ? -(unsigned)exponent : exponent;     \
        for (; bits; bits >>= 1, base *= base)                             \
            if (bits & 1) power *= base;                                   \
        return exponent < 0 ? 1 / power : power;                           \
    }
DEFINE_POWI(__powisf2, float)
DEFINE_POWI(__powidf2, double)

#ifdef __arm__

/* The run-time ABI returns quotient and remainder in r0-r1, or in r0-r3. An integer and a vector travel there too. */
typedef uint64_t four_registers __attribute__((vector_size(16)));

static inline uint64_t two_registers(uint32_t r0, uint32_t r1) { return (uint64_t)r1 << 32 | r0; }

static inline uint32_t divide_i32(int32_t n, int32_t d) {
    return negate_if((n < 0) != (d < 0), divide_u32(negate_if(n < 0, n), negate_if(d < 0, d)));
}

HELPER uint32_t __aeabi_uidiv(uint32_t n, uint32_t d) { return divide_u32(n, d); }
HELPER int32_t __aeabi_idiv(int32_t n, int32_t d) { return divide_i32(n, d); }

HELPER uint64_t __aeabi_uidivmod(uint32_t n, uint32_t d) {
    uint32_t quotient = divide_u32(n, d);
    return two_registers(quotient, n - quotient * d);
}

HELPER uint64_t __aeabi_idivmod(int32_t n, int32_t d) {
    uint32_t quotient = divide_i32(n, d);
    return two_registers(quotient, n - quotient * d);
}

HELPER four_registers __aeabi_uldivmod(uint64_t n, uint64_t d) {
    division result = divide_u64(n, d);
    return (four_registers){result.quotient, result.remainder};
}

HELPER four_registers __aeabi_ldivmod(int64_t n, int64_t d) {
    division result = divide_i64(n, d);
    return (four_registers){result.quotient, result.remainder};
}

/* Only functions that are optimised for size call these. */
HELPER uint64_t __aeabi_llsl(uint64_t x, int count) { return x << count; }
HELPER uint64_t __aeabi_llsr(uint64_t x, int count) { return x >> count; }
HELPER int64_t __aeabi_lasr(int64_t x, int count) { return x >> count; }

/* Both halves convert exactly, so the sum is the only rounding. */
static inline double u64_to_double(uint64_t x) { return (uint32_t)(x >> 32) * 0x1p32 + (uint32_t)x; }

/* Folding the bits that a double has no room for into one keeps the first rounding from disturbing the second. */
static inline float u64_to_float(uint64_t x) {
    if (x >> 53) x = (x | ((x & 0x7ff) + 0x7ff)) & ~(uint64_t)0x7ff;
    return (float)u64_to_double(x);
}

/* Out of range it saturates, and NaN gives zero, as on arm64. */
static inline uint64_t double_to_u64(double x) {
    if (!(x > 0)) return 0;
    if (x >= 0x1p64) return UINT64_MAX;
    uint32_t high = (uint32_t)(x * 0x1p-32);
    return two_registers((uint32_t)(x - high * 0x1p32), high);
}

static inline int64_t double_to_i64(double x) {
    if (x >= 0x1p63) return INT64_MAX;
    if (x <= -0x1p63) return INT64_MIN;
    return negate_if(x < 0, double_to_u64(__builtin_fabs(x)));
}

HELPER double __aeabi_ul2d(uint64_t x) { return u64_to_double(x); }
HELPER float __aeabi_ul2f(uint64_t x) { return u64_to_float(x); }
HELPER double __aeabi_l2d(int64_t x) { return x < 0 ? -u64_to_double(-(uint64_t)x) : u64_to_double(x); }
HELPER float __aeabi_l2f(int64_t x) { return x < 0 ? -u64_to_float(-(uint64_t)x) : u64_to_float(x); }
HELPER uint64_t __aeabi_d2ulz(double x) { return double_to_u64(x); }
HELPER uint64_t __aeabi_f2ulz(float x) { return double_to_u64(x); }
HELPER int64_t __aeabi_d2lz(double x) { return double_to_i64(x); }
HELPER int64_t __aeabi_f2lz(float x) { return double_to_i64(x); }

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

#define DEFINE_MEMORY_FUNCTIONS(alignment)                                                                       \
    HELPER void __aeabi_memcpy##alignment(void *to, const void *from, size_t size) { memcpy(to, from, size); }   \
    HELPER void __aeabi_memmove##alignment(void *to, const void *from, size_t size) { memmove(to, from, size); } \
    HELPER void __aeabi_memset##alignment(void *to, size_t size, int byte) { memset(to, byte, size); }           \
    HELPER void __aeabi_memclr##alignment(void *to, size_t size) { memset(to, 0, size); }
DEFINE_MEMORY_FUNCTIONS()
DEFINE_MEMORY_FUNCTIONS(4)
DEFINE_MEMORY_FUNCTIONS(8)

/* Unwind tables name a personality routine. Scripts throw nothing, so ours reports _URC_FAILURE. */
HELPER int __aeabi_unwind_cpp_pr0(void) { return 9; }
HELPER int __aeabi_unwind_cpp_pr1(void) { return 9; }

#endif
