/* As much of the NDK's bitmap interface as examples/android uses. */
#include <jni.h>
#include <stdint.h>

enum { ANDROID_BITMAP_RESULT_SUCCESS = 0, ANDROID_BITMAP_FORMAT_RGBA_8888 = 1 };
typedef struct {
    uint32_t width, height, stride;
    int32_t format;
    uint32_t flags;
} AndroidBitmapInfo;

int AndroidBitmap_getInfo(JNIEnv *, jobject bitmap, AndroidBitmapInfo *);
int AndroidBitmap_lockPixels(JNIEnv *, jobject bitmap, void **pixels);
int AndroidBitmap_unlockPixels(JNIEnv *, jobject bitmap);
