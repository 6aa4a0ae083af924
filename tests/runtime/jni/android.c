/* Stands in for libjnigraphics and libandroid. A Bitmap or Surface is a direct ByteBuffer that starts with this. */
#include <jni.h>
#include <stdint.h>

struct picture {
    int32_t width, height, stride, format, locks, references;
    char pixels[];
};

static struct picture *inside(JNIEnv *env, jobject object) { return (*env)->GetDirectBufferAddress(env, object); }

int AndroidBitmap_getInfo(JNIEnv *env, jobject bitmap, uint32_t info[5]) {
    const struct picture *picture = inside(env, bitmap);
    info[0] = picture->width, info[1] = picture->height, info[2] = picture->stride, info[3] = picture->format;
    return 0;
}

int AndroidBitmap_lockPixels(JNIEnv *env, jobject bitmap, void **pixels) {
    struct picture *picture = inside(env, bitmap);
    if (!picture->format) return -1; /* recycled */
    return picture->locks++, *pixels = picture->pixels, 0;
}

int AndroidBitmap_unlockPixels(JNIEnv *env, jobject bitmap) {
    struct picture *picture = inside(env, bitmap);
    return picture->format ? (picture->locks--, 0) : -1; /* Android leaves a recycled bitmap locked */
}

struct window_buffer {
    int32_t width, height, stride, format;
    void *bits;
    uint32_t reserved[6];
};

struct picture *ANativeWindow_fromSurface(JNIEnv *env, jobject surface) {
    struct picture *window = inside(env, surface);
    return window->stride ? (window->references++, window) : NULL;
}

int32_t ANativeWindow_setBuffersGeometry(struct picture *window, int32_t width, int32_t height, int32_t format) {
    return window->width = width, window->height = height, window->format = format, 0;
}

int32_t ANativeWindow_lock(struct picture *window, struct window_buffer *buffer, void *dirty_bounds) {
    *buffer = (struct window_buffer){window->width, window->height, window->stride / 4, window->format, window->pixels};
    return window->locks++, 0;
}

int32_t ANativeWindow_unlockAndPost(struct picture *window) { return window->locks--, 0; }

void ANativeWindow_release(struct picture *window) { window->references--; }
