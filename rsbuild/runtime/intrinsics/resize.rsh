// Catmull-Rom interpolation, as one pass along each axis.

// The four cells of the input around the centre of a cell of the output, along one axis.
typedef struct {
    Floats4 weights;
    int first; // it and the next three may lie outside the input
} Taps;

INLINE Taps tapsFor(int place, int inSize, int outSize) {
    float position = (place + 0.5f) * ((float)inSize / outSize) - 0.5f;
    int cell = (int)(position + 1) - 1;
    float t = position - cell;
    Floats4 cubic = {-0.5f, 1.5f, -1.5f, 0.5f}, square = {1, -2.5f, 2, -0.5f}, linear = {-0.5f, 0, 0.5f, 0};
    return (Taps){((cubic * t + square) * t + linear) * t + (Floats4){0, 1, 0, 0}, cell - 1};
}

#include "resize_bytes.rsh"
#include "resize_floats.rsh"

void resize(rs_allocation in, rs_allocation out, Range range) {
    if (!takePictures(&in, &out) || !areFlatAndAlike(&job.input, &job.output)) return;
    if (!takeRange(&range, &job.output)) return;
    if (!planFixedResize()) planTiles(resizeFloats, NULL, RESIZED_PIXELS, 64);
    computeAside(overlapsOutput(&job.input));
}
