/* The part of the Java Native Interface that we use. Each number is a function's place in JNI's table. */

typedef uint8_t jboolean;
typedef void *jobject;
typedef void *const *JNIEnv;

enum { JNI_ABORT = 2 /* lets go of an array without copying it back */ };

#define JNI_FUNCTION(index, result, name, parameters, ...) \
    static result name parameters { return ((result(*) parameters)(*env)[index])(env, __VA_ARGS__); }

JNI_FUNCTION(6, jobject, FindClass, (JNIEnv *env, const char *name), name)
JNI_FUNCTION(14, int32_t, ThrowNew, (JNIEnv *env, jobject type, const char *message), type, message)
JNI_FUNCTION(21, jobject, NewGlobalRef, (JNIEnv *env, jobject object), object)
JNI_FUNCTION(22, void, DeleteGlobalRef, (JNIEnv *env, jobject object), object)
JNI_FUNCTION(23, void, DeleteLocalRef, (JNIEnv *env, jobject object), object)
JNI_FUNCTION(113, void *, GetStaticMethodID, (JNIEnv *env, jobject type, const char *name, const char *signature), type,
             name, signature)
JNI_FUNCTION(143, void, CallStaticVoidMethodA, (JNIEnv *env, jobject type, void *method, const int64_t *arguments),
             type, method, arguments)
JNI_FUNCTION(169, const char *, GetStringUTFChars, (JNIEnv *env, jobject string, jboolean *copied), string, copied)
JNI_FUNCTION(170, void, ReleaseStringUTFChars, (JNIEnv *env, jobject string, const char *text), string, text)
JNI_FUNCTION(171, int32_t, GetArrayLength, (JNIEnv *env, jobject array), array)
JNI_FUNCTION(173, jobject, GetObjectArrayElement, (JNIEnv *env, jobject array, int32_t index), array, index)
JNI_FUNCTION(179, jobject, NewIntArray, (JNIEnv *env, int32_t length), length)
JNI_FUNCTION(222, void *, GetPrimitiveArrayCritical, (JNIEnv *env, jobject array, jboolean *copied), array, copied)
JNI_FUNCTION(223, void, ReleasePrimitiveArrayCritical, (JNIEnv *env, jobject array, void *items, int32_t mode), array,
             items, mode)
JNI_FUNCTION(229, jobject, NewDirectByteBuffer, (JNIEnv *env, void *address, int64_t capacity), address, capacity)
JNI_FUNCTION(230, void *, GetDirectBufferAddress, (JNIEnv *env, jobject buffer), buffer)
JNI_FUNCTION(231, int64_t, GetDirectBufferCapacity, (JNIEnv *env, jobject buffer), buffer)

enum { EXCEPTION_CHECK = 228 };
static bool exception_is_pending(JNIEnv *env) { return ((jboolean(*)(JNIEnv *))(*env)[EXCEPTION_CHECK])(env); }
