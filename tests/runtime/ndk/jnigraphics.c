/* Here a bitmap is its description, followed by the address of its pixels. */
#include <android/bitmap.h>

struct bitmap {
    AndroidBitmapInfo info;
    void *pixels;
};

int AndroidBitmap_getInfo(JNIEnv *env, jobject bitmap, AndroidBitmapInfo *info) {
    *info = ((struct bitmap *)bitmap)->info;
    return !env;
}

int AndroidBitmap_lockPixels(JNIEnv *env, jobject bitmap, void **pixels) {
    *pixels = ((struct bitmap *)bitmap)->pixels;
    return !env;
}

int AndroidBitmap_unlockPixels(JNIEnv *env, jobject bitmap) { return !env || !bitmap; }
