// Adds a tile's counts to the output. With a mode of 1 it counts a weighted sum, with weights in 256ths from `numbers`.

#define BINS 256

typedef int Counts[4][BINS];

INLINE void countLanes(Counts counts, const uchar *from, int count, int step, int lanes) {
    for (; count--; from += step) {
        for (int lane = 0; lane < lanes; lane++) counts[lane][from[lane]]++;
    }
}

INLINE void countSums(Counts counts, const uchar *from, int count, int lanes) {
    int r = numbers[0], g = numbers[1], b = numbers[2], a = numbers[3];
    for (; count--; from += stored(lanes)) {
        int sum = r * from[0] + (lanes > 1 ? g * from[1] : 0) + (lanes > 2 ? b * from[2] : 0);
        if (lanes > 3) sum += a * from[3];
        counts[0][min((sum + 127) >> 8, BINS - 1)]++; // the rounded weights may add up to more than 1
    }
}

OUTLINE void histogram(const Tile *tile) {
    Counts counts = {{0}};
    for (int y = tile->top; y < tile->bottom; y++) {
        const uchar *from = cellAt(&input, tile->left, y, tile->z);
        if (job.mode && job.inLanes == 4) {
            countSums(counts, from, tile->width, 4);
        } else if (job.mode) {
            countSums(counts, from, tile->width, job.inLanes);
        } else if (job.outLanes == 4) {
            countLanes(counts, from, tile->width, 4, 4);
        } else {
            countLanes(counts, from, tile->width, stored(job.inLanes), job.outLanes);
        }
    }
    int *totals = (int *)cellAt(&output, 0, 0, 0);
    for (int lane = 0; lane < job.outLanes; lane++) {
        for (int bin = 0; bin < BINS; bin++) {
            if (counts[lane][bin]) rsAtomicAdd(&totals[bin * stored(job.outLanes) + lane], counts[lane][bin]);
        }
    }
}
