/* rsLocaltime in a zone that Java has named. Before API 35, libc can only be told a zone through the environment. */

char *getenv(const char *name);
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);
void tzset(void);

static struct tm *local_time_in_zone(const long *seconds, struct tm *local) {
    static mutex_t mutex; /* a kernel's threads may all ask */
    pthread_mutex_lock(&mutex);
    const char *usual = getenv("TZ");
    char *saved = usual ? copy_of(usual) : NULL;
    if (usual && !saved) {
        pthread_mutex_unlock(&mutex);
        out_of_memory();
        return NULL;
    }
    setenv("TZ", library.current->time_zone, true);
    tzset();
    local = localtime_r(seconds, local);
    saved ? setenv("TZ", saved, true) : unsetenv("TZ");
    tzset();
    pthread_mutex_unlock(&mutex);
    free(saved);
    return local;
}

NATIVE(void, setTimeZone, int32_t script, jobject zone) {
    struct instance *instance = begin_for(script);
    char *name = instance ? text_of(env, zone) : NULL;
    if (name) {
        free(instance->time_zone);
        instance->time_zone = name;
        instance->local_time = local_time_in_zone;
    }
    end(env);
}
