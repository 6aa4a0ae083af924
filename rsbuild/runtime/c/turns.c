/* Whose turn it is: the library's lock, its pool, and what becomes of both in a fork and in a circle of launches. */

enum { CIRCLE_CHECK_INTERVAL = 200000 }; /* nanoseconds */

static struct pool library_pool RUNTIME_STATE;

/* ---- Forks ----
 * The child has none of its parent's other threads, and may find their locks taken. It notices that by itself, because
 * before Android 6 a handler given to pthread_atfork stays registered when its library is unloaded. */

/* The parent's call in progress is lost. Whatever else changes shared state does so in an order that leaves it usable
 * after each step: see IN_ORDER. */
static void forget_parent(void) {
    library_pool = (struct pool){0};
    library.mutex = library.callback_mutex = library.sharing_mutex = library.errand_mutex = (mutex_t){0};
    library.caller = library.in_callback = library.borrower = 0;
    library.errand = NULL;
    library.in_kernel = false;
    struct instance *instance = library.current;
    if (!instance) return;
    instance->objects_mutex = (mutex_t){0};
    for (struct object **link = &instance->objects; *link; link = &(*link)->next) (*link)->link = link;
}

/* The first thread to notice a new process cleans up, and holds off the others with the negated process id. */
static void check_process(void) {
    int process = getpid();
    for (int known; (known = ACQUIRE(library.process)) != process; sched_yield()) {
        if (known == -process || !SWAP_IF(library.process, known, -process)) continue;
        forget_parent();
        RELEASE(library.process, process);
        return;
    }
}

static void notice_fork(void) {
#ifdef __ANDROID__
    check_process();
#else
    /* Only bionic's getpid avoids a system call, which costs as much as a small launch. A thread's clock is named
     * after the kernel's number for the thread, which a fork changes: the same clock means the same process. */
    int clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    if (clock && ACQUIRE(library.known_clock) == clock) return;
    check_process();
    RELEASE(library.known_clock, clock);
#endif
}

/* ---- The lock ---- */

/* False if this thread is inside the library already. */
static bool lock(void) {
    notice_fork();
    thread_t self = pthread_self();
    if (LOAD(library.caller) == self || LOAD(library.in_callback) == self) return false;
    pthread_mutex_lock(&library.mutex);
    STORE(library.caller, self);
    return true;
}

static void unlock(void) {
    STORE(library.caller, 0);
    pthread_mutex_unlock(&library.mutex);
}

/* An idle thread wakes in order to end, so none may outlast the code, even if an instance was never destroyed.
 * This also runs at exit, when a call may be in progress; the code then stays where it is. */
__attribute__((destructor)) static void before_unloading(void) {
    notice_fork();
    if (pthread_mutex_trylock(&library.mutex)) return;
    stop_pool(&library_pool);
    pthread_mutex_unlock(&library.mutex);
}

/* ---- Errands ----
 * A script that launches another library's keeps its own library locked, and is on an errand. Errands that form a
 * circle would wait for each other for ever. But then all in the circle stand still, so one of them can safely borrow
 * the library that it waits for, just as if that library's script had made the launch itself.
 *
 * Whoever takes an errand out of `library.errand` keeps it from ending until they put it back. */

static void begin_errand(struct errand *errand) {
    thread_t self = pthread_self();
    *errand = (struct errand){.queued = library.in_kernel && LOAD(library.borrower) != self};
    if (errand->queued) pthread_mutex_lock(&library.errand_mutex); /* a kernel's threads go one at a time */
    errand->caller = LOAD(library.caller);
    STORE(library.caller, self);
    RELEASE(library.errand, errand);
}

static void end_errand(struct errand *errand) {
    while (!SWAP_IF(library.errand, errand, NULL)) sched_yield();
    STORE(library.caller, errand->caller);
    if (errand->queued) pthread_mutex_unlock(&library.errand_mutex);
}

/* Does `errand` wait for `goal`, directly or through others? */
static bool waits_for(const struct errand *errand, const struct errand *goal) {
    struct errand **place = ACQUIRE(errand->destination), *next = place ? TAKE(*place) : NULL;
    if (!next) return false;
    bool found = next == goal || waits_for(next, goal);
    RELEASE(*place, next);
    return found;
}

/* Waits on behalf of another library's errand. Returns NULL once this thread has the lock, or else this library's own
 * errand, which cannot end before the visitor has. */
static struct errand *lock_or_borrow(struct errand *visitor) {
    thread_t self = pthread_self();
    RELEASE(visitor->destination, &library.errand);
    for (;;) {
        struct errand *own = TAKE(library.errand);
        if (own && (LOAD(library.caller) == self || waits_for(own, visitor))) return own;
        if (own) RELEASE(library.errand, own);
        struct timespec deadline = deadline_in(CIRCLE_CHECK_INTERVAL);
        if (!pthread_mutex_timedlock(&library.mutex, &deadline)) {
            STORE(library.caller, self);
            return NULL;
        }
    }
}

/* ---- Sharing out a launch ---- */

/* The most threads that the current launch may use, or 0 for one for each core. */
static uint32_t thread_limit(void) {
    const struct instance *instance = library.current;
    return !instance->script->threadable || library.in_kernel || LOAD(library.borrower) ? 1 : instance->threads;
}

static void run_tasks_on(uint32_t threads, struct tasks tasks, bool *slow) {
    bool nested = library.in_kernel;
    if (!nested) {
        library.in_kernel = true;
        library.current->program->needed_by = ++library.launches;
    }
    if (!nested) library.on_one_thread = threads == 1;
    if (threads == 1 || tasks.count == 1)
        tasks.function(tasks.job, 0, tasks.count, 0);
    else
        run_in_pool(&library_pool, tasks, threads, slow);
    if (!nested) library.in_kernel = false;
}

static void run_tasks(task_function *function, void *job, uint32_t count, bool *slow) {
    run_tasks_on(thread_limit(), (struct tasks){function, job, count}, slow);
}
