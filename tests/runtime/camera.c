/* Launches over a range alone, and camera frames, through the C API. */
#include <stdio.h>
#include <string.h>

#include "chroma.h"
#include "tiles.h"

#define CHECK(condition) \
    if (!(condition)) return fprintf(stderr, "line %d\n", __LINE__)

enum { WIDTH = 5, HEIGHT = 3, LUMA = WIDTH * HEIGHT };
static uint8_t bytes[256];

static int ranges(void) {
    int32_t cells[6] = {0}, expected[6] = {0, 1, 2, 10, 11, 12};
    rsbuild_buffer grid = rsbuild_image(cells, 3, 2, 4, 0);
    rsbuild_range range = {0, 3, 0, 2, 0, 0}, no_width = {0, 0, 0, 2, 0, 0};
    tiles_script *script;
    CHECK(!tiles_create(&script) && !tiles_set_grid(script, &grid));
    CHECK(tiles_foreach_stamp(script, NULL) == RSBUILD_ERROR_RANGE);
    CHECK(tiles_foreach_stamp(script, &no_width) == RSBUILD_ERROR_RANGE);
    CHECK(!tiles_foreach_stamp(script, &range) && !memcmp(cells, expected, sizeof cells));
    return tiles_destroy(script);
}

/* Each byte holds its own offset, so the result says where the kernel looked for U. */
static int finds_u(chroma_script *script, const rsbuild_buffer *frame, int first, int row_stride, int pixel_stride) {
    uint8_t found[HEIGHT][WIDTH] = {{0}};
    rsbuild_buffer out = rsbuild_image(found, WIDTH, HEIGHT, 1, 0);
    CHECK(!chroma_set_frame(script, frame) && !chroma_foreach_blue(script, &out, NULL));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) CHECK(found[y][x] == first + y / 2 * row_stride + x / 2 * pixel_stride);
    return 0;
}

static int frames(chroma_script *script) {
    static const int layouts[][4] = {{RSBUILD_YUV_NV21, LUMA + 1, 6, 2},
                                     {RSBUILD_YUV_NV12, LUMA, 6, 2},
                                     {RSBUILD_YUV_I420, LUMA, 3, 1},
                                     {RSBUILD_YUV_YV12, LUMA + 2 * 16, 16, 1}};
    rsbuild_buffer block = rsbuild_image(bytes, WIDTH, HEIGHT, 1, 0);
    for (int i = 0; i < 4; i++) {
        block.yuv = (uint32_t)layouts[i][0];
        CHECK(!finds_u(script, &block, layouts[i][1], layouts[i][2], layouts[i][3]));
    }
    rsbuild_frame frame = rsbuild_planes(WIDTH, HEIGHT, bytes, 8, bytes + 100, bytes + 50, 20, 3);
    CHECK(!finds_u(script, &frame.buffer, 100, 20, 3));
    CHECK(!chroma_get_frame(script, &block) && block.data == bytes && block.stride == 8 && !block.yuv);

    frame.v.row_stride = 6;
    CHECK(chroma_set_frame(script, &frame.buffer) == RSBUILD_ERROR_STRIDE);
    frame.v.row_stride = 20, frame.v.pixel_stride = 1;
    CHECK(chroma_set_frame(script, &frame.buffer) == RSBUILD_ERROR_STRIDE);
    frame.v.data = NULL;
    CHECK(chroma_set_frame(script, &frame.buffer) == RSBUILD_ERROR_NULL);

    CHECK(!chroma_set_frame(script, &block) && chroma_foreach_blue(script, &block, NULL) == RSBUILD_ERROR_VALUE);
    CHECK(strstr(chroma_last_error(script), "blue reads frame as a YUV frame"));
    return 0;
}

int main(void) {
    for (int i = 0; i < 256; i++) bytes[i] = (uint8_t)i;
    chroma_script *script;
    return ranges() || chroma_create(&script) || frames(script) || chroma_destroy(script);
}
