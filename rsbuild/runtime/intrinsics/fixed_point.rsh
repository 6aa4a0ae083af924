// Weighted sums of bytes in 16 bits, for coefficients that allow it.
//
// A byte is shifted up by BYTE_BITS, and `weighted` with a weight gives a term with `bits` bits of fraction. Terms may
// wrap round as they are added, so long as the whole sum fits.

#define BYTE_BITS 7
#define MOST_SHORT 32767
// Less than a half, so that a sum which is a whole number is rounded to that number, and white stays white.
#define MOST_ERROR 0.45f

INLINE float weightScale(int bits) { return 1 << (15 - BYTE_BITS + bits); }

// Whether a sum with these coefficients and this constant can neither overflow nor stray too far.
OUTLINE bool fitsFixedPoint(const float *coefficients, int count, float constant, int bits) {
    float unit = 1 << bits, scale = weightScale(bits), highest = constant, lowest = constant;
    float error = constant ? 0.5f / unit : 0;
    for (int i = 0; i < count; i++) {
        float exact = coefficients[i] * scale;
        if (!(fabs(exact) < MOST_SHORT)) return false;
        int weight = nearest(exact);
        error += 255 * fabs(weight - exact) / scale;
        if (weight % (1 << (15 - BYTE_BITS))) error += 0.5f / unit; // its products are rounded
        *(weight > 0 ? &highest : &lowest) += 255 * coefficients[i];
    }
    float limit = MOST_SHORT / unit - MOST_ERROR;
    return error < MOST_ERROR && highest < limit && lowest > -limit;
}
