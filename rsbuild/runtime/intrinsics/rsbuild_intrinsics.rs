// The image intrinsics, for Java, C and Python alike. They are one script, so that they cost one library for each ABI.
//
// Each invokable checks its arguments, prepares its weights or tables once, and shares tiles of the picture among
// threads. A refused call has written nothing, and no call leaves any state. Callers know the invokables by their
// slots, so keep the order of the last group of files.
#pragma version(1)
#pragma rs java_package_name(androidx.renderscript)

#include "vectors.rsh"

#include "pictures.rsh"

#include "tiles.rsh"

#include "fixed_point.rsh"
#include "overlap.rsh"
#include "rows.rsh"

#include "blur.rsh"         // blur
#include "convolve.rsh"     // convolve
#include "color_matrix.rsh" // colorMatrix
#include "blend.rsh"        // blend
#include "resize.rsh"       // resize
#include "yuv.rsh"          // yuvToRgb
#include "lookup.rsh"       // lut, lut3d
#include "histogram.rsh"    // histogram, histogramDot
