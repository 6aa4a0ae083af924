/* A persistent pool of threads that share out numbered tasks. */

enum { WORTH_SHARING = 60000 }; /* nanoseconds of work: several times what waking a thread costs */

static uint32_t count_cores(void) {
    if (!library.cores) {
        uint8_t mask[128] = {0};
        sched_getaffinity(0, sizeof mask, mask);
        for (size_t bit = 0; bit < 8 * sizeof mask; bit++) library.cores += mask[bit / 8] >> bit % 8 & 1;
        library.cores = MAX(library.cores, 1);
    }
    return library.cores;
}

/* One more than the highest worker index that the current instance's tasks can see. */
static uint32_t count_workers(void) {
    const struct instance *instance = library.current;
    if (!instance->script->threadable || library.in_kernel) return 1;
    return MIN(instance->threads ? instance->threads : count_cores(), MAX_THREADS);
}

/* Takes long runs of tasks at first, and shorter ones as they run out, so that all threads finish together. */
static void drain(struct pool *pool, uint32_t worker) {
    uint32_t first = LOAD(pool->next);
    while (first < pool->end) {
        uint32_t end = first + 1 + (pool->end - first - 1) / (4 * pool->sharers);
        if (__atomic_compare_exchange_n(&pool->next, &first, end, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            pool->function(pool->job, first, end, worker);
            first = LOAD(pool->next);
        }
    }
}

static void *work(void *argument) {
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (!pool->seats) {
            pthread_cond_wait(&pool->wake, &pool->mutex);
            continue;
        }
        uint32_t worker = pool->seats--;
        pool->busy++;
        pthread_mutex_unlock(&pool->mutex);
        drain(pool, worker);
        pthread_mutex_lock(&pool->mutex);
        if (!--pool->busy) pthread_cond_signal(&pool->idle);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* The child of a fork has none of its parent's threads. */
static void forget_parent(struct pool *pool) {
    if (pool->process != getpid()) *pool = (struct pool){.process = getpid()};
}

static void share(task_function *function, void *job, uint32_t first, uint32_t end, uint32_t workers) {
    struct pool *pool = &library.pool;
    uint32_t helpers = MIN(workers, end - first) - 1;
    forget_parent(pool);
    while (pool->started < helpers && !pthread_create(&pool->threads[pool->started], NULL, work, pool)) pool->started++;

    pthread_mutex_lock(&pool->mutex);
    pool->function = function, pool->job = job, pool->next = first, pool->end = end;
    pool->seats = MIN(helpers, pool->started);
    pool->sharers = pool->seats + 1;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);

    drain(pool, 0);

    pthread_mutex_lock(&pool->mutex);
    pool->seats = 0;
    while (pool->busy) pthread_cond_wait(&pool->idle, &pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
}

/* Runs tasks 0 to count - 1. Time decides what is small, since a cell may cost a nanosecond or a millisecond:
 * the caller starts alone, and wakes the pool once the rest looks worth it. `slow` remembers that for next time. */
static void run_tasks(task_function *function, void *job, uint32_t count, bool *slow) {
    uint32_t workers = count > 1 ? count_workers() : 1;
    bool nested = library.in_kernel;
    if (!nested) library.in_kernel = true;
    if (workers == 1) {
        function(job, 0, count, 0);
    } else {
        int64_t start = uptime();
        uint32_t done = 0;
        for (bool alone = !*slow; alone;) {
            uint32_t end = done + (uint32_t)MIN(count - done, 1 + UINT64_C(7) * done);
            function(job, done, end, 0);
            done = end;
            alone = done < count && (float)(uptime() - start) * (float)(count - done) < (float)done * WORTH_SHARING;
        }
        if (done < count) {
            share(function, job, done, count, workers);
            *slow = uptime() - start > WORTH_SHARING;
        }
    }
    if (!nested) library.in_kernel = false;
}

static void stop_pool(struct pool *pool) {
    if (!pool->started) return;
    forget_parent(pool);
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
    while (pool->started) pthread_join(pool->threads[--pool->started], NULL);
    pool->stopping = false;
}
