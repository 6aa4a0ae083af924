/* Calls every intrinsic on the 24 x 10 RGBA picture on standard input, and writes the results to standard output. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "rsbuild_intrinsics.h"

enum { WIDTH = 24, HEIGHT = 10, SIZE = 4 * WIDTH * HEIGHT, THREADS = 4 };

static uint8_t pixels[SIZE] __attribute__((aligned(4))), result[SIZE] __attribute__((aligned(4))), blurred[SIZE];
static rsbuild_intrinsics_script *script;
static rsbuild_buffer in, out;

static void show(rsbuild_status status, const void *data, size_t size) {
    if (status) fprintf(stderr, "%s\n", rsbuild_intrinsics_last_error(script));
    fwrite(data, 1, size, stdout);
}

static void each_operation(void) {
    const float sharpen[9] = {0, -1, 0, -1, 5, -1, 0, -1, 0}, add[4] = {0.25f, 0, 0, 0}, luma[4] = {0.25f, 0.5f, 0.25f, 0};
    const float matrix[16] = {0.5f, 1, 0, 0, 0.25f, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0};
    const rsbuild_range range = {3, 20, 1, 9, 0, 0};
    static float floats[WIDTH * HEIGHT];
    static uint32_t counts[4 * 256];
    static uint8_t table[1024];
    for (int i = 0; i < 1024; i++) table[i] = pixels[i % SIZE];
    rsbuild_buffer grey = rsbuild_typed_image(floats, WIDTH, HEIGHT, RSBUILD_F32, 1, 0);
    rsbuild_buffer corner = rsbuild_image(result, 7, 5, 4, 4 * WIDTH), cube = rsbuild_image(pixels, 5, 4, 4, 0);
    rsbuild_buffer nv21 = rsbuild_array(pixels, WIDTH * HEIGHT * 3 / 2, 1), i420 = rsbuild_image(pixels, WIDTH, HEIGHT, 1, 0);
    cube.depth = 3, i420.yuv = RSBUILD_YUV_I420;

    show(rsbuild_blur(script, &in, &out, 3.5f, NULL), result, SIZE);
    memcpy(blurred, result, SIZE);
    show(rsbuild_convolve(script, &in, &out, 3, sharpen, &range), result, SIZE);
    show(rsbuild_blend(script, &in, &out, RSBUILD_BLEND_DST_ATOP, NULL), result, SIZE);
    show(rsbuild_resize(script, &in, &corner, NULL), result, SIZE);
    show(rsbuild_color_matrix(script, &in, &out, matrix, add, NULL), result, SIZE);
    show(rsbuild_color_matrix(script, &in, &grey, matrix, NULL, NULL), floats, sizeof floats);
    show(rsbuild_yuv_to_rgb(script, &nv21, &out, NULL), result, SIZE);
    show(rsbuild_yuv_to_rgb(script, &i420, &out, NULL), result, SIZE);
    show(rsbuild_lut(script, &in, &out, table, NULL), result, SIZE);
    show(rsbuild_lut3d(script, &in, &out, &cube, NULL), result, SIZE);
    show(rsbuild_histogram(script, &in, counts, 4, &range), counts, sizeof counts);
    show(rsbuild_histogram_dot(script, &in, counts, luma, NULL), counts, sizeof counts / 4);
}

static void mistakes(void) {
    const float weights[25] = {1};
    const rsbuild_range beyond = {0, WIDTH + 1, 0, 0, 0, 0};
    rsbuild_buffer smaller = rsbuild_image(result, WIDTH - 1, HEIGHT, 4, 0), few = rsbuild_array(pixels, 99, 1);
    rsbuild_buffer floats = rsbuild_typed_image(result, WIDTH, HEIGHT, RSBUILD_F32, 1, 0);
    rsbuild_buffer unknown = rsbuild_typed_image(result, WIDTH, HEIGHT, RSBUILD_U8, 5, 0);
    static uint32_t counts[4 * 256];
    memcpy(result, pixels, SIZE);
    assert(rsbuild_blur(script, &in, &out, 26, NULL) == RSBUILD_ERROR_VALUE);
    assert(strstr(rsbuild_intrinsics_last_error(script), "radius"));
    assert(rsbuild_blur(NULL, &in, &out, 1, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_blur(script, NULL, &out, 1, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_blur(script, &in, NULL, 1, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_blur(script, &in, &smaller, 1, NULL) == RSBUILD_ERROR_DIMENSIONS);
    assert(rsbuild_blur(script, &in, &floats, 1, NULL) == RSBUILD_ERROR_CELL_SIZE);
    assert(rsbuild_blur(script, &in, &unknown, 1, NULL) == RSBUILD_ERROR_CELL_SIZE);
    assert(rsbuild_blur(script, &in, &out, 1, &beyond) == RSBUILD_ERROR_RANGE);
    assert(rsbuild_convolve(script, &in, &out, 7, weights, NULL) == RSBUILD_ERROR_VALUE);
    assert(rsbuild_convolve(script, &in, &out, 3, NULL, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_color_matrix(script, &in, &out, NULL, NULL, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_blend(script, &in, &out, (rsbuild_blend_mode)15, NULL) == RSBUILD_ERROR_VALUE);
    assert(rsbuild_yuv_to_rgb(script, &few, &out, NULL) == RSBUILD_ERROR_DIMENSIONS);
    assert(rsbuild_lut(script, &in, &out, NULL, NULL) == RSBUILD_ERROR_NULL);
    assert(rsbuild_lut3d(script, &in, &out, NULL, NULL) == RSBUILD_ERROR_NULL);
    const uint32_t wrong_lanes[] = {0, 3, 5};
    for (int i = 0; i < 3; i++) {
        assert(rsbuild_histogram(script, &in, counts, wrong_lanes[i], NULL) == RSBUILD_ERROR_CELL_SIZE);
        assert(strstr(rsbuild_intrinsics_last_error(script), "lanes must be 1, 2 or 4"));
    }
    assert(!memcmp(result, pixels, SIZE));
}

/* Each call has its own status and result, though another thread's calls on the instance fail. */
static void *keep_blurring(void *unused) {
    uint32_t own[SIZE / 4] = {0};
    rsbuild_buffer picture = rsbuild_image(own, WIDTH, HEIGHT, 4, 0);
    for (int round = 0; round < 200; round++) {
        memcpy(own, pixels, SIZE);
        assert(rsbuild_blur(script, &picture, &picture, -1, NULL) == RSBUILD_ERROR_VALUE);
        assert(!rsbuild_blur(script, &picture, &picture, 3.5f, NULL) && !memcmp(own, blurred, SIZE));
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    assert(fread(pixels, 1, SIZE, stdin) == SIZE && !rsbuild_intrinsics_create(&script));
    in = rsbuild_image(pixels, WIDTH, HEIGHT, 4, 0), out = rsbuild_typed_image(result, WIDTH, HEIGHT, RSBUILD_U8, 4, 0);
    each_operation();
    mistakes();
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, keep_blurring, NULL));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return rsbuild_intrinsics_destroy(script);
}
