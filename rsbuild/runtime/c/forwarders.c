/* The names by which the SDK's libclcore.bc reaches libm. `length` is that of the name with its prefix. */

#define FORWARD(result, length, name, codes, parameters, arguments) \
    result name parameters; \
    result _Z##length##SC_##name##codes parameters { return name arguments; }
#define UNARY(length, name) FORWARD(float, length, name, f, (float x), (x))
#define BINARY(length, name) FORWARD(float, length, name, ff, (float x, float y), (x, y))

UNARY(7, cosf) UNARY(7, erff) UNARY(7, expf) UNARY(7, logf) UNARY(7, sinf) UNARY(7, tanf)
UNARY(8, acosf) UNARY(8, asinf) UNARY(8, atanf) UNARY(8, cbrtf) UNARY(8, ceilf) UNARY(8, coshf) UNARY(8, erfcf)
UNARY(8, exp2f) UNARY(8, logbf) UNARY(8, rintf) UNARY(8, sinhf) UNARY(8, sqrtf) UNARY(8, tanhf)
UNARY(9, acoshf) UNARY(9, asinhf) UNARY(9, atanhf) UNARY(9, expm1f) UNARY(9, floorf) UNARY(9, log10f)
UNARY(9, log1pf) UNARY(9, roundf) UNARY(9, truncf) UNARY(10, lgammaf) UNARY(10, tgammaf)
BINARY(7, powf) BINARY(8, fdimf) BINARY(8, fmaxf) BINARY(8, fminf) BINARY(8, fmodf) BINARY(9, atan2f)
BINARY(9, hypotf) BINARY(12, copysignf) BINARY(13, nextafterf) BINARY(13, remainderf)
FORWARD(float, 7, fmaf, fff, (float x, float y, float z), (x, y, z))
FORWARD(float, 8, modff, fPf, (float x, float *whole), (x, whole))
FORWARD(int, 9, ilogbf, f, (float x), (x))
FORWARD(float, 9, frexpf, fPi, (float x, int *exponent), (x, exponent))
FORWARD(float, 9, ldexpf, fi, (float x, int exponent), (x, exponent))
FORWARD(float, 10, remquof, ffPi, (float x, float y, int *quotient), (x, y, quotient))
FORWARD(float, 12, lgammaf_r, fPi, (float x, int *sign), (x, sign))
