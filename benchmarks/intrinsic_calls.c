/* Prints the least CPU time of each intrinsic on one thread, in microseconds: intrinsic_calls WIDTH HEIGHT ROUNDS */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "rsbuild_intrinsics.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

#define MEASURE(call)                                   \
    do {                                                \
        double best = 1e30;                             \
        for (int round = 0; round < rounds; round++) {  \
            double start = now();                       \
            if (call) return 1;                         \
            double taken = now() - start;               \
            if (taken < best) best = taken;             \
        }                                               \
        printf("%f\n", best);                           \
    } while (0)

int main(int argc, char **argv) {
    rsbuild_intrinsics_script *script;
    if (argc != 4 || rsbuild_intrinsics_create(&script) || rsbuild_intrinsics_use_threads(script, 1)) return 2;
    int width = atoi(argv[1]), height = atoi(argv[2]), rounds = atoi(argv[3]);
    size_t size = (size_t)4 * width * height;
    uint8_t *pixels = malloc(size), *result = calloc(size, 1);
    if (fread(pixels, 1, size, stdin) != size) return 2;

    rsbuild_buffer in = rsbuild_image(pixels, width, height, 4, 0), out = rsbuild_image(result, width, height, 4, 0);
    rsbuild_buffer half = rsbuild_image(result, width / 2, height / 2, 4, 0), cube = rsbuild_image(pixels, 16, 16, 4, 0);
    rsbuild_buffer frame = rsbuild_image(pixels, width, height, 1, 0);
    cube.depth = 16, frame.yuv = RSBUILD_YUV_NV21;
    float weights[25];
    for (int i = 0; i < 25; i++) weights[i] = 0.04f;
    uint32_t counts[4 * 256];

    MEASURE(rsbuild_blur(script, &in, &out, 5, NULL));
    MEASURE(rsbuild_blur(script, &in, &out, 25, NULL));
    MEASURE(rsbuild_yuv_to_rgb(script, &frame, &out, NULL));
    MEASURE(rsbuild_color_matrix(script, &in, &out, weights, NULL, NULL));
    MEASURE(rsbuild_convolve(script, &in, &out, 3, weights, NULL));
    MEASURE(rsbuild_convolve(script, &in, &out, 5, weights, NULL));
    MEASURE(rsbuild_resize(script, &in, &half, NULL));
    MEASURE(rsbuild_blend(script, &in, &out, RSBUILD_BLEND_SRC_OVER, NULL));
    MEASURE(rsbuild_lut(script, &in, &out, pixels, NULL));
    MEASURE(rsbuild_lut3d(script, &in, &out, &cube, NULL));
    MEASURE(rsbuild_histogram(script, &in, counts, 4, NULL));
    return rsbuild_intrinsics_destroy(script);
}
