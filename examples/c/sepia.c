/* Tones a picture: sepia WIDTH HEIGHT < in.rgba > out.rgba
 *
 *   scons target=host flavor=standalone
 *   cc examples/c/sepia.c -Ibuild/include -Lbuild/host -lsepia_fade -Wl,-rpath,"$PWD/build/host" -o sepia
 */
#include <stdio.h>
#include <stdlib.h>

#include "sepia_fade.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: sepia WIDTH HEIGHT < in.rgba > out.rgba\n");
        return 2;
    }
    uint32_t width = (uint32_t)strtoul(argv[1], NULL, 10), height = (uint32_t)strtoul(argv[2], NULL, 10);
    size_t count = (size_t)width * height;
    void *pixels = calloc(count, 4);
    if (!pixels || fread(pixels, 4, count, stdin) != count) {
        fprintf(stderr, "sepia: cannot read %zu pixels\n", count);
        free(pixels);
        return 1;
    }

    rsbuild_buffer picture = rsbuild_image(pixels, width, height, 4, 0);
    sepia_fade_script *script;
    rsbuild_status status = sepia_fade_create(&script);
    if (!status) status = sepia_fade_set_gAmount(script, 0.8f);
    if (!status) status = sepia_fade_set_gFade(script, 0.15f);
    if (!status) status = sepia_fade_foreach_sepia(script, &picture, &picture, NULL); /* in place */
    if (status) fprintf(stderr, "sepia: %s\n", sepia_fade_last_error(script));
    sepia_fade_destroy(script);

    int failed = status || fwrite(pixels, 4, count, stdout) != count;
    free(pixels);
    return failed;
}
