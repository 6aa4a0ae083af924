/* Conversions to and from half precision, rounding to nearest even.
 *
 * They are linked ahead of any libcompiler_rt.a from runtime=, whose versions expect a half in an integer register
 * where LLVM now uses xmm0. They are weak so that such an archive's other members never clash with them. */

#include <stdint.h>

#define HELPER __attribute__((weak))
#define REINTERPRET(from, to, x) ((union { from before; to after; }){x}.after)

#ifdef __arm__
typedef uint16_t half;
#else
typedef _Float16 half;
#endif

static inline float widen(half x) {
    uint32_t bits = REINTERPRET(half, uint16_t, x);
    uint32_t sign = (bits & 0x8000) << 16, magnitude = bits & 0x7fff;
    if (magnitude < 0x400) /* subnormal: a count of 2^-24 */
        magnitude = REINTERPRET(float, uint32_t, (int32_t)magnitude * 0x1p-24f);
    else if (magnitude < 0x7c00)
        magnitude = (magnitude << 13) + ((127 - 15) << 23);
    else
        magnitude = magnitude << 13 | (magnitude > 0x7c00 ? 0x7fc00000 : 0x7f800000);
    return REINTERPRET(uint32_t, float, sign | magnitude);
}

static inline half narrow(double x) {
    uint64_t bits = REINTERPRET(double, uint64_t, x);
    uint32_t sign = bits >> 48 & 0x8000, magnitude;
    double size = __builtin_fabs(x);
    if (size < 0x1p-14) { /* subnormal: the addition rounds to a count of 2^-24, in the sum's low bits */
        magnitude = REINTERPRET(double, uint64_t, size + 0x1p28) & 0x7ff;
    } else if (size < 0x1p16) { /* a carry out of the fraction raises the exponent, up to infinity */
        bits = (bits & INT64_MAX) - ((uint64_t)(1023 - 15) << 52);
        magnitude = (bits + ((uint64_t)1 << 41) - 1 + (bits >> 42 & 1)) >> 42;
    } else {
        magnitude = x != x ? 0x7e00 | (bits >> 42 & 0x3ff) : 0x7c00;
    }
    return REINTERPRET(uint16_t, half, sign | magnitude);
}

HELPER float __extendhfsf2(half x) { return widen(x); }
HELPER double __extendhfdf2(half x) { return widen(x); }
HELPER half __truncsfhf2(float x) { return narrow(x); }
HELPER half __truncdfhf2(double x) { return narrow(x); }

#ifdef __arm__
HELPER float __aeabi_h2f(half x) { return widen(x); }
HELPER half __aeabi_f2h(float x) { return narrow(x); }
HELPER half __aeabi_d2h(double x) { return narrow(x); }
HELPER float __gnu_h2f_ieee(half x) { return widen(x); }
HELPER half __gnu_f2h_ieee(float x) { return narrow(x); }
#endif
