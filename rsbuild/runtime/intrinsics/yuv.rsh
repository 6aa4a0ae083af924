// Studio-range BT.601 to opaque RGBA. With a mode of 0 the input has a YUV format. Otherwise its bytes are an NV21
// frame of the output's size, and the mode is the number of them in one of its rows.

#define YUV_PIXELS 2048 // WIDE in ScriptIntrinsic.java

// The frame's rows need not be the allocation's, which may be padded.
OUTLINE void readFrameBytes(uchar *to, int offset, int count) {
    int y = offset / job.mode, x = offset % job.mode;
    for (; count > 0; y++, x = 0) {
        int part = min(count, job.mode - x);
        copyBytes(to, cellAt(&input, 0, y, 0) + x, part);
        to += part;
        count -= part;
    }
}

// A row's luma, and if asked its pairs of V and U. Tiles start at even places.
OUTLINE void readYuv(uchar *luma, uchar *chroma, const Tile *tile, int y, bool withChroma) {
    int left = tile->left, count = tile->width;
    if (job.mode) {
        int width = widthOf(&output), pairs = width * heightOf(&output) + y / 2 * ((width + 1) & ~1);
        readFrameBytes(luma, y * width + left, count);
        if (withChroma) readFrameBytes(chroma, pairs + left, (count + 1) & ~1);
        return;
    }
    copyBytes(luma, cellAt(&input, left, y, 0), count);
    for (int x = 0; withChroma && x < count; x += 2) {
        chroma[x] = rsGetElementAtYuv_uchar_V(frame, left + x, y);
        chroma[x + 1] = rsGetElementAtYuv_uchar_U(frame, left + x, y);
    }
}

// Red is (298 y + 409 v + 128) >> 8, and so on. The multiples of 256 are taken out, so that the rest fits in 16 bits.
INLINE void convertPixels(uchar *to, Bytes16 luma, Bytes16 vu) {
    Bytes16 vs = SHUFFLE(vu, vu, 0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14);
    Bytes16 us = SHUFFLE(vu, vu, 1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 11, 11, 13, 13, 15, 15);
    Shorts16 y = CONVERT(luma, Shorts16) - 16, u = CONVERT(us, Shorts16) - 128, v = CONVERT(vs, Shorts16) - 128;
    Shorts16 rest = 42 * y + 128;
    Shorts16 r = CLAMPED_TO_BYTE(Shorts16, y + v + ((rest + 153 * v) >> 8));
    Shorts16 g = CLAMPED_TO_BYTE(Shorts16, y - v + ((rest - 100 * u + 48 * v) >> 8));
    Shorts16 b = CLAMPED_TO_BYTE(Shorts16, y + 2 * u + ((rest + 4 * u) >> 8));
    Words16 rg = CONVERT(r, Words16) | CONVERT(g, Words16) << 8, ba = CONVERT(b, Words16) | (ushort)0xff00;
    ((Words16 *)to)[0] = SHUFFLE(rg, ba, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    ((Words16 *)to)[1] = SHUFFLE(rg, ba, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

OUTLINE void yuvToRgb(const Tile *tile) {
    uchar luma[YUV_PIXELS], chroma[YUV_PIXELS], last[4 * STEP];
    int width = tile->width;
    for (int y = tile->top; y < tile->bottom; y++) {
        readYuv(luma, chroma, tile, y, y % 2 == 0);
        uchar *to = cellAt(&output, tile->left, y, 0);
        for (int x = 0; x < width; x += STEP) {
            convertPixels(x + STEP <= width ? to + 4 * x : last, AT(Bytes16, luma + x), AT(Bytes16, chroma + x));
        }
        copyBytes(to + 4 * (width - width % STEP), last, 4 * (width % STEP));
    }
}
