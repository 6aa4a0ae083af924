/* As much of JNI as examples/android uses, for a machine with no NDK. */
#pragma once
#define JNIEXPORT __attribute__((visibility("default")))
#define JNICALL

typedef float jfloat;
typedef void *jobject, *jclass;
typedef const struct Environment *JNIEnv;
struct Environment {
    jclass (*FindClass)(JNIEnv *, const char *name);
    int (*ThrowNew)(JNIEnv *, jclass, const char *message);
};
