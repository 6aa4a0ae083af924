// The code behind the ScriptIntrinsic classes. It is one script, so that it costs a build one library for each ABI.
//
// A cell of the launch is a tile of the picture. ScriptIntrinsic.java checks the arguments, chooses the tiles' size and
// sets these variables by their slots, so keep their order.
#pragma version(1)
#pragma rs java_package_name(androidx.renderscript)

typedef struct Job {
    int operation;
    int mode;                     // a radius, a way to blend, or the like
    int left, top, right, bottom; // the cells to compute
    int tileWidth, tileHeight;
    int inLanes, inIsFloat;
    int outLanes, outIsFloat;
} Job;

rs_allocation input;
rs_allocation output;
rs_allocation table;
rs_allocation frame; // the input again, if it has a YUV format
Job job;
float numbers[26]; // weights or coefficients

#include "rows.rsh"

#include "blend.rsh"
#include "blur.rsh"
#include "color_matrix.rsh"
#include "convolve.rsh"
#include "histogram.rsh"
#include "lookup.rsh"
#include "resize.rsh"
#include "yuv.rsh"

enum { BLEND, BLUR, COLOR_MATRIX, CONVOLVE, HISTOGRAM, LUT, LUT_3D, RESIZE, YUV_TO_RGB };

// Threads share a launch by rows, so y numbers all the tiles of a plane.
void RS_KERNEL compute(uint32_t x, uint32_t y, uint32_t z) {
    int columns = (job.right - job.left - 1) / job.tileWidth + 1, column = y % columns, row = y / columns;
    Tile tile = {.left = job.left + column * job.tileWidth, .top = job.top + row * job.tileHeight, .z = z};
    tile.width = min(job.tileWidth, job.right - tile.left);
    tile.bottom = min(tile.top + job.tileHeight, job.bottom);
    switch (job.operation) {
    case BLEND: blend(&tile); break;
    case BLUR: blur(&tile); break;
    case COLOR_MATRIX: colorMatrix(&tile); break;
    case CONVOLVE: convolve(&tile); break;
    case HISTOGRAM: histogram(&tile); break;
    case LUT: lookUp(&tile); break;
    case LUT_3D: lookUpInCube(&tile); break;
    case RESIZE: resize(&tile); break;
    case YUV_TO_RGB: yuvToRgb(&tile); break;
    }
}
