/* Refusals, messages, clocks and random numbers. */

/* The intrinsics' script checks its arguments for callers in every language. `problem` is constant text. */
void rsbuild_refuse(rsbuild_status status, const char *problem) { fail(status, problem); }

static bool send_message(uint32_t id, const void *data, uint32_t size) {
    const struct instance *instance = library.current;
    if (instance->on_message) {
        begin_callback();
        instance->on_message(instance->user, id, data, data ? size : 0);
        end_callback();
    }
    return true;
}
static bool send_id(uint32_t id) { return send_message(id, NULL, 0); }
ALIAS(_Z14rsSendToClientiPKvj, send_message)
ALIAS(_Z22rsSendToClientBlockingiPKvj, send_message)
ALIAS(_Z14rsSendToClienti, send_id)
ALIAS(_Z22rsSendToClientBlockingi, send_id)

/* rs_time_t is a word, as time_t is on Android. */
static long seconds_now(long *copy) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (copy) *copy = now.seconds;
    return now.seconds;
}
ALIAS(_Z6rsTimePi, seconds_now)
ALIAS(_Z6rsTimePl, seconds_now)

static void *local_time(void *fields, const long *seconds) {
    struct tm local;
    __typeof__(localtime_r) *convert = library.current->local_time ? library.current->local_time : localtime_r;
    return fields && seconds && convert(seconds, &local) ? memcpy(fields, local.fields, sizeof local.fields) : NULL;
}
ALIAS(_Z11rsLocaltimeP5rs_tmPKi, local_time)
ALIAS(_Z11rsLocaltimeP5rs_tmPKl, local_time)

ALIAS(_Z13rsUptimeNanosv, uptime)

EXPORT(int64_t, _Z14rsUptimeMillisv, void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.seconds * INT64_C(1000) + now.nanoseconds / 1000000;
}

EXPORT(float, _Z7rsGetDtv, void) {
    int64_t before = library.current->last_dt;
    library.current->last_dt = uptime();
    return (float)(library.current->last_dt - before) * 1e-9f;
}

/* A hash of a counter: free of locks, and the same sequence for every instance on every target. */
EXPORT(float, _Z9SC_randf2ff, float low, float high) {
    uint32_t bits = __atomic_add_fetch(&library.current->random, 0x9e3779b9u, __ATOMIC_RELAXED);
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return low + (high - low) * ((float)((bits ^ bits >> 16) >> 8) * 0x1p-24f);
}
