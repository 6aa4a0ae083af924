/* A pool of threads that share out numbered tasks. It knows nothing of scripts, and serves one caller at a time.
 * Threads start when there is work for them, and end when there has been none for a while. A zeroed pool is empty. */

enum {
    WORTH_SHARING = 60000, /* nanoseconds of work: several times what waking a thread costs */
    IDLE_LIMIT = 500000000 /* nanoseconds without work that end a thread: many frames of a video */
};

/* Runs the tasks from `first` up to `end`. No two threads have the same `worker` at once. */
typedef void task_function(void *job, uint32_t first, uint32_t end, uint32_t worker);

struct tasks {
    task_function *function;
    void *job;
    uint32_t count;
};

struct cores {
    uint64_t mask[16];
};

struct pool {
    mutex_t mutex;
    condition_t wake, quiet;
    uint32_t helpers, seats, busy; /* threads that are alive, that may still join in, and that have joined in */
    thread_t last_ended;           /* 0, or the one thread that has ended and that nobody has joined */
    bool stopping;
    struct cores cores; /* where the caller may run */
    struct tasks tasks;
    uint32_t next, sharers;
};

/* The answer is never kept: Android puts cores to sleep, and moves apps between sets of cores. */
static uint32_t find_cores(struct cores *cores) {
    *cores = (struct cores){0};
    sched_getaffinity(0, sizeof *cores, cores);
    uint32_t count = 0;
    for (size_t i = 0; i < sizeof cores->mask / sizeof *cores->mask; i++)
        for (uint64_t bits = cores->mask[i]; bits; bits &= bits - 1) count++;
    return MAX(count, 1);
}

/* A thread inherits the cores of the one that starts it, and would otherwise stay on them. */
static void move_to(struct cores *current, const struct cores *wanted) {
    if (!memcmp(current, wanted, sizeof *current)) return;
    *current = *wanted;
    sched_setaffinity(0, sizeof *current, current);
}

/* Takes long runs of tasks at first, and shorter ones as they run out, so that all threads finish together. */
static void drain(struct pool *pool, uint32_t worker) {
    const struct tasks *tasks = &pool->tasks;
    uint32_t first = LOAD(pool->next);
    while (first < tasks->count) {
        uint32_t end = first + 1 + (tasks->count - first - 1) / (4 * pool->sharers);
        if (__atomic_compare_exchange_n(&pool->next, &first, end, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            tasks->function(tasks->job, first, end, worker);
            first = LOAD(pool->next);
        }
    }
}

/* Returns the worker's number, or 0 if the thread should end. Needs the mutex. */
static uint32_t wait_for_seat(struct pool *pool) {
    struct timespec deadline = deadline_in(IDLE_LIMIT);
    bool expired = false;
    while (!pool->seats && !pool->stopping && !expired)
        expired = pthread_cond_timedwait(&pool->wake, &pool->mutex, &deadline);
    return pool->seats ? pool->seats-- : 0;
}

static void *help(void *argument) {
    struct pool *pool = argument;
    struct cores cores = {0};
    pthread_mutex_lock(&pool->mutex);
    for (uint32_t worker; (worker = wait_for_seat(pool));) {
        pool->busy++;
        pthread_mutex_unlock(&pool->mutex);
        move_to(&cores, &pool->cores);
        drain(pool, worker);
        pthread_mutex_lock(&pool->mutex);
        if (!--pool->busy) pthread_cond_signal(&pool->quiet);
    }
    /* A detached thread could still be in this code when the library is unloaded. So each joins the one that ended
     * before it, which frees that one's stack, and stop_pool() joins the last. */
    thread_t previous = pool->last_ended;
    pool->last_ended = pthread_self();
    if (!--pool->helpers) pthread_cond_signal(&pool->quiet);
    pthread_mutex_unlock(&pool->mutex);
    if (previous) pthread_join(previous, NULL);
    return NULL;
}

/* Runs the tasks from `first` on, with as many of the `helpers` as the system allows. */
static void share(struct pool *pool, struct tasks tasks, uint32_t first, uint32_t helpers) {
    thread_t thread;
    pthread_mutex_lock(&pool->mutex);
    while (pool->helpers < helpers && !pthread_create(&thread, NULL, help, pool)) pool->helpers++;
    pool->tasks = tasks;
    pool->next = first;
    pool->seats = MIN(helpers, pool->helpers);
    pool->sharers = pool->seats + 1;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);

    drain(pool, 0);

    pthread_mutex_lock(&pool->mutex);
    pool->seats = 0;
    while (pool->busy) pthread_cond_wait(&pool->quiet, &pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
}

/* Runs all tasks on at most `threads` threads, where 0 means one for each core.
 *
 * Time decides what is small, since a cell may cost a nanosecond or a millisecond: the caller starts alone, in growing
 * runs, and shares the rest once that looks worth it and there are cores for it. `slow` says that the last such
 * launch was long. A small launch therefore makes no system call. */
static void run_in_pool(struct pool *pool, struct tasks tasks, uint32_t threads, bool *slow) {
    int64_t start = uptime();
    bool worth_sharing = *slow;
    for (uint32_t done = 0; done < tasks.count;) {
        uint32_t left = tasks.count - done;
        if (done) worth_sharing = (float)(uptime() - start) * (float)left >= (float)done * WORTH_SHARING;
        if (worth_sharing) {
            uint32_t cores = find_cores(&pool->cores);
            uint32_t workers = MIN(threads ? threads : cores, MIN(left, MAX_THREADS));
            if (workers > 1) {
                share(pool, tasks, done, workers - 1);
                *slow = uptime() - start > WORTH_SHARING;
                return;
            }
        }
        uint32_t end = done + (uint32_t)MIN(left, 1 + UINT64_C(7) * done);
        tasks.function(tasks.job, done, end, 0);
        done = end;
    }
    if (*slow) *slow = uptime() - start > WORTH_SHARING;
}

/* When this returns, no thread of the pool's is left. The pool may be used again. */
static void stop_pool(struct pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wake);
    while (pool->helpers) pthread_cond_wait(&pool->quiet, &pool->mutex);
    thread_t last = pool->last_ended;
    pool->last_ended = 0;
    pool->stopping = false;
    pthread_mutex_unlock(&pool->mutex);
    if (last) pthread_join(last, NULL);
}
