/* The part of libc that the runtime uses, declared so that it suits bionic, glibc and musl alike. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *calloc(size_t count, size_t size);
int posix_memalign(void **block, size_t alignment, size_t size);
void free(void *block);
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
int snprintf(char *to, size_t size, const char *format, ...);
int dprintf(int file, const char *format, ...);
int __android_log_print(int priority, const char *tag, const char *format, ...);

enum { CLOCK_REALTIME, CLOCK_MONOTONIC };
struct timespec { long seconds, nanoseconds; };
struct tm { int fields[9]; long offset; const char *zone; };
int clock_gettime(int clock, struct timespec *now);
struct tm *localtime_r(const long *seconds, struct tm *local);

/* Larger than any libc's own, and ready for use when zeroed. */
typedef struct { int64_t opaque[8]; } mutex_t, condition_t;
typedef uintptr_t thread_t;
int getpid(void);
int sched_getaffinity(int process, size_t size, void *mask);
int sched_setaffinity(int process, size_t size, const void *mask);
int sched_yield(void);
int pthread_create(thread_t *thread, const void *attributes, void *(*start)(void *), void *argument);
int pthread_join(thread_t thread, void **result);
thread_t pthread_self(void);
int pthread_getcpuclockid(thread_t thread, int *clock);
int pthread_mutex_lock(mutex_t *mutex);
int pthread_mutex_trylock(mutex_t *mutex);
int pthread_mutex_timedlock(mutex_t *mutex, const struct timespec *deadline);
int pthread_mutex_unlock(mutex_t *mutex);
int pthread_cond_wait(condition_t *condition, mutex_t *mutex);
int pthread_cond_timedwait(condition_t *condition, mutex_t *mutex, const struct timespec *deadline);
int pthread_cond_signal(condition_t *condition);
int pthread_cond_broadcast(condition_t *condition);

float sinf(float), cosf(float), tanf(float), sqrtf(float);
