/* Prints the nanoseconds that a launch of 4 x 4 cells takes: the median of many batches. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "sepia_fade.h"

enum { BATCHES = 201, CALLS = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(void) {
    static uint32_t from[4][4], to[4][4];
    rsbuild_buffer in = rsbuild_image(from, 4, 4, 4, 0), out = rsbuild_image(to, 4, 4, 4, 0);
    sepia_fade_script *script;
    double times[BATCHES];
    if (sepia_fade_create(&script)) return 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        for (int call = 0; call < CALLS; call++)
            if (sepia_fade_foreach_sepia(script, &in, &out, NULL)) return 1;
        times[batch] = (now() - start) / CALLS;
    }
    qsort(times, BATCHES, sizeof *times, ascending);
    printf("%f\n", times[BATCHES / 2]);
    return sepia_fade_destroy(script);
}
