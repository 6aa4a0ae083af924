/* package com.example.photo
 * object Effects {
 *     init { System.loadLibrary("effects") }
 *     @JvmStatic external fun sepia(bitmap: Bitmap, amount: Float)
 * }
 */
#include <android/bitmap.h>
#include <jni.h>

#include "sepia_fade.h"

/* Returns NULL, or what went wrong. An app that calls this for every frame would keep the instance. */
static const char *tone(const rsbuild_buffer *picture, float amount) {
    sepia_fade_script *script;
    rsbuild_status status = sepia_fade_create(&script);
    if (!status) status = sepia_fade_set_gAmount(script, amount);
    if (!status) status = sepia_fade_foreach_sepia(script, picture, picture, NULL);
    const char *problem = status ? sepia_fade_last_error(script) : NULL;
    sepia_fade_destroy(script);
    return problem;
}

JNIEXPORT void JNICALL Java_com_example_photo_Effects_sepia(JNIEnv *env, jclass effects, jobject bitmap,
                                                            jfloat amount) {
    (void)effects;
    const char *problem = "the bitmap must be ARGB_8888, and in memory";
    AndroidBitmapInfo info;
    void *pixels;
    if (AndroidBitmap_getInfo(env, bitmap, &info) == ANDROID_BITMAP_RESULT_SUCCESS &&
        info.format == ANDROID_BITMAP_FORMAT_RGBA_8888 &&
        AndroidBitmap_lockPixels(env, bitmap, &pixels) == ANDROID_BITMAP_RESULT_SUCCESS) {
        rsbuild_buffer picture = rsbuild_image(pixels, info.width, info.height, 4, info.stride);
        problem = tone(&picture, amount);
        AndroidBitmap_unlockPixels(env, bitmap);
    }
    if (problem) (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalArgumentException"), problem);
}
